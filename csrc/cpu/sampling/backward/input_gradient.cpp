#include "csrc/cpu/sampling/backward/input_gradient.h"

#include "csrc/cpu/sampling/backward/direction.h"
#include "csrc/cpu/sampling/backward/layer_sum.h"
#include "csrc/cpu/sampling/backward/nearest_scatter.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

struct Task {
  int64_t layer;
  Range tiles;
  Range images;
  Range channels;
  Range band;  // of a stack of several images, it covers them all
};

// A task's memory: a row of pixels for each channel, or one row whose pixels hold all channels. A
// stack of planar images is one row too, laid out as the result is.
template <typename Real>
struct Sums {
  Rows<Real> rows;
  int64_t row_count;
  int64_t pitch;  // from pixel to pixel
  int64_t room;   // in pixels; at least the band's
  // Pixels are set to 0 just before the first is needed, so that they are still in cache by then.
  int64_t cleared = 0;

  [[gnu::noinline]] void clear_up_to(int64_t end) {
    constexpr int64_t kSpareReals = 1024;
    if (end <= cleared) return;
    end = std::min(end + kSpareReals / pitch, room);
    for (int64_t row = 0; row < row_count; ++row) {
      std::fill_n(rows[row] + cleared * pitch, (end - cleared) * pitch, Real{});
    }
    cleared = end;
  }
};

// What one thread needs to do its tasks.
template <typename Real, int kTaps>
class Worker {
 public:
  Worker(const Pass& pass, const InputPlan<Real>& plan, const Bands& bands, const Result& result)
      : pass_(pass),
        plan_(plan),
        bands_(bands),
        planes_{result, pass.channels, pass.pixels()},
        layout_(dense_layout(pass.input.layout, 1)),
        image_stride_(pass.pixels() * (plan.is_interleaved ? 1 : pass.channels)),
        corners_(layout_, pass.rule.filter),
        upstream_(pass.upstream),
        finder_(pass, layout_, image_stride_, pass.direction != nullptr),
        scatter_(layout_, pass.rule.filter) {
    if (pass.direction) direction_.emplace(pass, finder_);
    if constexpr (kTaps == 1) {
      if (!plan.is_interleaved && NearestScatter<Real>::serves(finder_, layout_)) {
        nearest_.emplace(layout_, plan.tiling.stack_images, pass.points(), image_stride_);
      }
    }
  }

  void run(int64_t index) {
    const Task task = task_at(index);
    if (task.band.size() == 0) return;
    Sums<Real> sums = sums_for(task);
    constexpr int64_t kCachedReals = (256 << 10) / sizeof(Real);
    if (sums.row_count * sums.room * sums.pitch <= kCachedReals) sums.clear_up_to(sums.room);
    for (int64_t tile = task.tiles.begin; tile < task.tiles.end; ++tile) {
      add_tile(task, plan_.tiling.tile(task.images, tile), sums);
    }
    sums.clear_up_to(sums.room);
    if (!plan_.is_in_place) write(task, sums);
  }

 private:
  Task task_at(int64_t index) const {
    const auto take = [&](int64_t count) {
      return count == 1 ? 0 : std::exchange(index, index / count) % count;
    };
    const int64_t band = take(plan_.bands), channel = take(plan_.groups) * plan_.group_channels;
    const int64_t layer = take(plan_.layers), tiles = plan_.tiling.stack_tiles;
    const Range images = plan_.tiling.stack(index);
    const int64_t pixels = plan_.is_stacked ? images.size() * image_stride_ : pass_.pixels();
    return {layer,
            {tiles * layer / plan_.layers, tiles * (layer + 1) / plan_.layers},
            images,
            {channel, std::min(channel + plan_.group_channels, pass_.channels)},
            plan_.bands > 1 ? bands_.band(images.begin, band) : Range{0, pixels}};
  }

  // The layers follow one another like batches.
  int64_t first_image(const Task& task) const {
    return task.layer * pass_.batch + task.images.begin;
  }

  int64_t first_element(const Task& task) const {
    return (first_image(task) * pass_.channels + task.channels.begin) * pass_.pixels() +
           task.band.begin;
  }

  Sums<Real> sums_for(const Task& task) {
    const int64_t pixels = task.band.size();
    if (plan_.is_interleaved) {
      const int64_t pitch = in_whole_vectors<Real>(task.channels.size());
      const int64_t room = in_whole_vectors<Real>(pixels);
      return {{scratch_.at_least(room * pitch), 0}, 1, pitch, room};
    }
    const int64_t rows = plan_.is_stacked ? 1 : task.channels.size();
    const int64_t stride = plan_.is_in_place || plan_.is_stacked ? pass_.pixels() : pixels;
    Real* const first = plan_.is_in_place
                            ? static_cast<Real*>(planes_.result.data) + first_element(task)
                            : scratch_.at_least(rows * pixels);
    return {{first, stride}, rows, 1, pixels};
  }

  [[gnu::noinline]] void add_tile(const Task& task, const Tile& tile, Sums<Real>& sums) {
    const Range band = task.band;
    bool is_within = true;
    if (plan_.bands > 1) {
      const Range reach = bands_.reach(tile);
      if (reach.end <= band.begin || reach.begin >= band.end) return;
      is_within = reach.begin >= band.begin && reach.end <= band.end;
      sums.clear_up_to(reach.end - band.begin);
    }
    finder_.read(tile);
    if (direction_) direction_->read(tile);
    if constexpr (kTaps == 1) {
      if (nearest_ && nearest_->aim(finder_, tile.count, band)) {
        sums.clear_up_to(nearest_->reach());
        return for_each_planes(task.channels, tile.in_batch(pass_.points()), sums,
                               [&](auto... planes) { nearest_->add(planes...); });
      }
    }
    const int64_t first = tile.in_batch(pass_.points()).begin;
    for (CellRun<Real, kTaps> run; finder_.next(run);) {
      if (plan_.bands == 1 && sums.cleared < sums.room) {
        sums.clear_up_to(reach_of(run.cells, corners_).end);
      }
      scatter_.aim(run.cells, band, is_within);
      const FilterWeights<Real, kTaps> weights{run.cells.data(), layout_.axes};
      const auto weigh = [&](int corner, auto listed, CornerWeight<Real>* found) {
        if constexpr (kTaps > 1) {
          if (direction_) return direction_->weigh(run, corner, listed, found);
        }
        weights(corner, listed, found);
      };
      add_values(weigh, task.channels, {first + run.first, first + run.first + run.count}, sums);
    }
  }

  void add_values(typename Scatter<Real>::Weigher weigh, Range channels, Range points,
                  const Sums<Real>& sums) {
    if (plan_.is_interleaved) {
      upstream_.read_interleaved(channels, points, values_[0], sums.pitch);
      return scatter_.add_across_channels(weigh, values_[0], sums.rows[0], sums.pitch);
    }
    for_each_planes(channels, points, sums,
                    [&](auto... planes) { scatter_.add_across_points(weigh, planes...); });
  }

  // Calls `add(values, sums, channels)` for as many channels at a time as `values_` holds.
  void for_each_planes(Range channels, Range points, const Sums<Real>& sums, auto add) {
    for (int64_t done = 0; done < channels.size(); done += std::ssize(values_)) {
      const Range some{channels.begin + done,
                       std::min(channels.begin + done + std::ssize(values_), channels.end)};
      add(upstream_.read_rows(some, points, values_), Rows<Real>{sums.rows[done], sums.rows.stride},
          some.size());
    }
  }

  void write(const Task& task, const Sums<Real>& sums) const {
    const int64_t pixels = task.band.size();
    for (int64_t row = 0; !plan_.is_interleaved && row < sums.row_count; ++row) {
      write_reals(sums.rows[row], pixels, planes_.result,
                  first_element(task) + row * pass_.pixels());
    }
    const int64_t first = first_image(task) * pass_.pixels() + task.band.begin;
    for (int64_t done = 0; plan_.is_interleaved && done < pixels; done += kTilePoints) {
      write_interleaved(sums.rows[0] + done * sums.pitch, sums.pitch, task.channels,
                        {first + done, first + std::min(done + kTilePoints, pixels)}, planes_);
    }
  }

  const Pass& pass_;
  const InputPlan<Real>& plan_;
  const Bands& bands_;
  Planes planes_;
  Layout layout_;
  int64_t image_stride_;  // in the sums of a stack
  Corners corners_;
  ImageReader<Real> upstream_;
  Buffer<Real> scratch_;
  CellFinder<Real, kTaps> finder_;
  std::optional<Direction<Real, kTaps>> direction_;
  Scatter<Real> scatter_;
  std::optional<NearestScatter<Real>> nearest_;
  alignas(kCacheLineBytes) Row<Real> values_[kInterleavedChannels<Real>];
};

template <typename Real, int kTaps>
void survey(const Pass& pass, Bands& bands) {
  const Tiling tiling({0, pass.batch}, pass.points(), 1);
  const Layout layout = dense_layout(pass.input.layout, 1);
  const Corners corners(layout, pass.rule.filter);
  share_tiles(tiling, corners.count, [&](TaskQueue& queue) {
    CellFinder<Real, kTaps> finder(pass, layout, 0, false);
    for (int64_t task; queue.next(task);) {
      const Tile tile = tiling[task];
      finder.read(tile);
      for (CellRun<Real, kTaps> run; finder.next(run);) bands.note(tile, run, corners, layout);
    }
  });
  bands.cut();
}

}  // namespace

template <typename Real>
void InputGradient<Real>::run() {
  LayerSum<Real> layers(plan_.layers, pass_.batch * pass_.channels * pass_.pixels(), result_);
  const Result result = plan_.layers > 1 ? layers.room_for(plan_.layers) : result_;
  pass_.with_taps([&](auto taps) {
    if (bands_.needs_survey()) survey<Real, taps>(pass_, bands_);
    share_tasks(plan_.tasks(), plan_.threads, [&](TaskQueue& queue) {
      Worker<Real, decltype(taps)::value> worker(pass_, plan_, bands_, result);
      for (int64_t task; queue.next(task);) worker.run(task);
    });
  });
  if (plan_.layers > 1) layers.add(plan_.layers);
}

template class InputGradient<float>;
template class InputGradient<double>;

}  // namespace torch_ascend_ops::cpu::sampling::backward
