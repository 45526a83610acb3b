// Kernels that break a rule on events, queues or sharing between cores, and keep it when `broken`
// is false. A comment above the offending line gives the rule. Run in program order, as the host
// runs them, most would give the right answer. x and y hold 1024 floats, and two cores run.
#include "cases.h"

template <CacheLine extent = CacheLine::SINGLE_CACHE_LINE>
void Flush(const GlobalTensor<float>& tensor) {
  DataCacheCleanAndInvalid<float, extent>(tensor);
}

extern "C" __global__ __aicore__ void cases(GM_ADDR x_address, GM_ADDR y_address, GM_ADDR flag) {
  const bool broken = Global<int32_t>(flag).GetValue(0);
  const int32_t core = GetBlockIdx();
  auto x = Global<float>(x_address);
  auto shared = Global<float>(y_address);
  auto y = shared[core * 512];
  TPipe pipe;
  const auto a = Reserve<float>(pipe, 256);
  const auto b = Reserve<float>(pipe, 256);
  TQue<TPosition::VECIN, 1> in;
  TQue<TPosition::VECOUT, 1> out;
  pipe.InitBuffer(in, 2, 256);
  pipe.InitBuffer(out, 1, 256);

  CASE(compute_before_the_load) {
    DataCopy(a, x, 64);
    if (!broken) Order<HardEvent::MTE2_V>();
    // Fault: missing event
    Abs(b, a, 64);
  }
  CASE(load_before_the_computation_has_read) {
    Abs(b, a, 64);
    if (!broken) Order<HardEvent::V_MTE2>();
    // Fault: missing event
    DataCopy(a, x, 64);
  }
  CASE(store_before_the_computation) {
    Abs(b, a, 64);
    if (!broken) Order<HardEvent::V_MTE3>();
    // Fault: missing event
    DataCopy(y, b, 64);
  }
  CASE(compute_before_the_store_has_read) {
    DataCopy(y, b, 64);
    if (!broken) Order<HardEvent::MTE3_V>();
    // Fault: missing event
    Abs(b, a, 64);
  }
  CASE(store_before_the_load) {
    DataCopy(a, x, 64);
    if (!broken) Order<HardEvent::MTE2_MTE3>();
    // Fault: missing event
    DataCopy(y, a, 64);
  }
  CASE(load_before_the_store_has_read) {
    DataCopy(y, a, 64);
    if (!broken) PipeBarrier<PIPE_ALL>();
    // Fault: missing event
    DataCopy(a, x, 64);
  }
  CASE(event_set_too_early) {
    if (broken) SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    DataCopy(a, x, 64);
    if (!broken) SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    // Fault: missing event
    Abs(b, a, 64);
  }
  CASE(barrier_orders_only_its_own_pipe) {
    DataCopy(a, x, 64);
    broken ? PipeBarrier<PIPE_MTE2>() : PipeBarrier<PIPE_ALL>();
    // Fault: missing event
    Abs(b, a, 64);
  }
  CASE(order_carries_through_a_third_pipe) {
    DataCopy(a, x, 64);
    if (!broken) Order<HardEvent::MTE2_V>();
    Order<HardEvent::V_MTE3>();
    // Fault: missing event
    DataCopy(y, a, 64);
  }
  CASE(order_carries_through_the_scalar_pipe) {
    DataCopy(a, x, 64);
    if (!broken) Order<HardEvent::MTE2_S>();
    // Fault: missing event
    Abs(b, a, 64);
  }
  CASE(strided_operands_race_only_where_they_meet) {
    DataCopy(a[broken ? 0 : 8], x, DataCopyParams(8, 1, 0, 1));
    // Fault: missing event
    Abs(b, a, 64, 1, {1, 2, 8, 8});
  }
  CASE(gather_races_only_where_it_reads) {
    Duplicate(As<uint32_t>(b), 0u, 8);
    As<uint32_t>(b).SetValue(7, broken ? 32 : 64);
    DataCopy(a[8], x, 8);
    // Fault: missing event
    Gather(b[8], a, As<uint32_t>(b), 0, 8);
  }
  CASE(load_of_gm_that_is_being_stored) {
    DataCopy(y, a, 64);
    if (!broken) Order<HardEvent::MTE3_MTE2>();
    // Fault: missing event
    DataCopy(b, y[63], 8);
  }
  CASE(store_to_gm_that_is_being_loaded) {
    DataCopy(b, y, 8);
    if (!broken) Order<HardEvent::MTE2_MTE3>();
    // Fault: missing event
    DataCopy(y, a, 64);
  }
  CASE(store_from_an_input_queue) {
    auto tile = in.AllocTensor<float>();
    DataCopy(tile, x, 64);
    in.EnQue(tile);
    tile = in.DeQue<float>();
    if (!broken) Order<HardEvent::MTE2_MTE3>();
    // Fault: missing event
    DataCopy(y, tile, 64);
    in.FreeTensor(tile);
  }
  CASE(computing_on_a_pass_through_queue) {
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> through;
    pipe.InitBuffer(through, 1, 256);
    for (int32_t at = 0; at < 128; at += 64) {
      auto tile = through.AllocTensor<float>();
      DataCopy(tile, x[at], 64);
      through.EnQue(tile);
      tile = through.DeQue<float>();
      // Fault: missing event
      if (broken) Abs(b, tile, 64);
      DataCopy(y[at], tile, 64);
      through.FreeTensor(tile);
    }
  }
  CASE(overlapping_loads) {
    DataCopy(a, x, 64);
    if (!broken) PipeBarrier<PIPE_MTE2>();
    // Fault: missing barrier
    DataCopy(a[56], x, 64);
  }
  CASE(overlapping_stores) {
    DataCopy(y, a, 64);
    if (!broken) PipeBarrier<PIPE_MTE3>();
    // Fault: missing barrier
    DataCopy(y[63], b, 64);
  }
  CASE(accumulating_before_the_first_store) {
    DataCopy(y, a, 64);
    if (!broken) PipeBarrier<PIPE_MTE3>();
    SetAtomicAdd<float>();
    // Fault: missing barrier
    DataCopy(y, b, 64);
    DataCopy(y, b, 64);
    SetAtomicNone();
  }
  CASE(wait_for_another_id) {
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    // Fault: wait would hang
    WaitFlag<HardEvent::V_MTE3>(broken ? EVENT_ID1 : EVENT_ID0);
  }
  CASE(fetched_id_used_twice) {
    constexpr HardEvent event = HardEvent::V_MTE2;
    const TEventID first = broken ? pipe.FetchEventID(event) : pipe.AllocEventID<event>();
    const TEventID second = pipe.FetchEventID(event);
    SetFlag<event>(first);
    // Fault: flag set twice
    SetFlag<event>(second);
    WaitFlag<event>(first);
    WaitFlag<event>(second);
  }
  CASE(hard_coded_id_meets_a_queue) {
    auto tile = in.AllocTensor<float>();
    in.FreeTensor(tile);
    // Fault: flag set twice
    SetFlag<HardEvent::V_MTE2>(broken ? EVENT_ID0 : EVENT_ID1);
    WaitFlag<HardEvent::V_MTE2>(EVENT_ID1);
  }
  CASE(flag_left_set) {
    // Fault: flag left set
    SetFlag<HardEvent::MTE3_V>(EVENT_ID2);
    if (!broken) WaitFlag<HardEvent::MTE3_V>(EVENT_ID2);
  }
  CASE(reserved_event_id) {
    // Fault: event id
    SetFlag<HardEvent::V_S>(broken ? EVENT_ID6 : EVENT_ID5);
    WaitFlag<HardEvent::V_S>(EVENT_ID5);
  }
  CASE(event_ids_run_out) {
    // Fault: event id
    for (int i = 0; i < 8 + broken; ++i) pipe.AllocEventID<HardEvent::V_S>();
  }
  CASE(atomic_mode_left_set) {
    // Fault: atomic mode left set
    SetAtomicAdd<float>();
    if (!broken) SetAtomicNone();
  }
  CASE(no_free_buffer) {
    auto first = out.AllocTensor<float>();
    if (!broken) out.FreeTensor(first);
    // Fault: queue misuse
    auto second = out.AllocTensor<float>();
    out.FreeTensor(second);
  }
  CASE(dequeue_from_an_empty_queue) {
    auto tile = in.AllocTensor<float>();
    if (!broken) in.EnQue(tile);
    // Fault: queue misuse
    tile = in.DeQue<float>();
    in.FreeTensor(tile);
  }
  CASE(enqueue_past_the_depth) {
    auto first = in.AllocTensor<float>();
    auto second = in.AllocTensor<float>();
    in.EnQue(first);
    if (!broken) in.DeQue<float>();
    // Fault: queue misuse
    in.EnQue(second);
    in.DeQue<float>();
    in.FreeTensor(first);
    in.FreeTensor(second);
  }
  CASE(never_dequeued) {
    auto tile = in.AllocTensor<float>();
    // Fault: queue misuse
    in.EnQue(tile);
    if (!broken) in.FreeTensor(tile = in.DeQue<float>());
  }
  CASE(never_freed) {
    // Fault: queue misuse
    auto tile = in.AllocTensor<float>();
    if (!broken) in.FreeTensor(tile);
  }
  CASE(freed_twice) {
    auto tile = in.AllocTensor<float>();
    in.FreeTensor(tile);
    // Fault: queue misuse
    if (broken) in.FreeTensor(tile);
  }
  CASE(freed_to_another_queue) {
    auto tile = in.AllocTensor<float>();
    // Fault: queue misuse
    broken ? out.FreeTensor(tile) : in.FreeTensor(tile);
  }
  CASE(used_after_it_is_freed) {
    auto tile = in.AllocTensor<float>();
    if (broken) in.FreeTensor(tile);
    // Fault: queue misuse
    Abs(b, tile, 64);
    in.FreeTensor(tile);
  }
  CASE(used_after_a_reset) {
    if (broken) pipe.Reset();
    // Fault: queue misuse
    Abs(b, a, 64);
  }
  CASE(queue_without_buffers) {
    TQue<TPosition::VECIN, 1> bare;
    if (!broken) pipe.InitBuffer(bare, 1, 32);
    // Fault: queue misuse
    auto tile = bare.AllocTensor<float>();
    bare.FreeTensor(tile);
  }
  CASE(two_pipes_hand_out_ub) {
    TPipe second;
    TBuf<> buffer;
    // Fault: queue misuse
    (broken ? second : pipe).InitBuffer(buffer, 32);
  }
  CASE(too_many_buffers_at_a_position) {
    TQue<TPosition::VECIN, 1> more;
    // Fault: parameter limit
    pipe.InitBuffer(more, broken ? 7 : 6, 32);
  }
  CASE(too_many_buffers) {
    TBuf<> buffer;
    // Fault: parameter limit
    for (int count = 5; count < 64 + broken; ++count) pipe.InitBuffer(buffer, 32);
  }
  CASE(cores_write_one_byte_in_common) {
    const auto bytes = Global<uint8_t>(y_address)[core * (broken ? 6 : 7)];
    // Fault on core 1: race between cores
    DataCopyPad(bytes, As<uint8_t>(a), {1, 7, 0, 0, 0});
  }
  CASE(cores_interleave_their_bursts) {
    // Fault on core 1: race between cores
    DataCopyPad(shared[core * (broken ? 2 : 1)], a, {16, 4, 0, 4, 0});
  }
  CASE(only_one_core_is_atomic) {
    if (!broken || core == 0) SetAtomicAdd<float>();
    // Fault on core 1: race between cores
    DataCopy(shared, a, 8);
    SetAtomicNone();
  }
  CASE(core_reads_what_another_writes) {
    if (core == 0) DataCopy(shared, a, 8);
    if (!broken) SyncAll();
    // Fault on core 1: race between cores
    if (core == 1) DataCopy(a, shared, 8);
  }
  CASE(core_overwrites_what_another_reads) {
    DataCopy(a, shared, 8);
    broken ? PipeBarrier<PIPE_ALL>() : SyncAll();
    // Fault on core 1: race between cores
    if (core == 1) DataCopy(shared, a, 8);
  }
  CASE(cores_store_scalars_into_one_line) {
    // Fault on core 1: shared cache line
    shared.SetValue(core * (broken ? 15 : 16), 1.0f);
  }
  CASE(core_copies_into_the_line_of_a_scalar_store) {
    if (core == 0) shared.SetValue(0, 1.0f);
    // Fault on core 1: shared cache line
    if (core == 1) DataCopy(shared[broken ? 8 : 16], a, 8);
  }
  CASE(scalar_load_of_a_line_that_a_copy_changed) {
    Duplicate(a, y.GetValue(0) + 1, 8);
    Order<HardEvent::V_MTE3>();
    DataCopy(y, a, 8);
    Order<HardEvent::MTE3_S>();
    if (!broken) Flush(y);
    // Fault: stale cache line
    y.GetValue(1);
  }
  CASE(copy_of_a_scalar_store_still_in_the_cache) {
    y.SetValue(3, 1.0f);
    if (!broken) Flush<CacheLine::ENTIRE_DATA_CACHE>(y);
    // Fault: stale cache line
    DataCopy(a, y, 8);
  }
  CASE(scalar_store_not_flushed_for_other_cores) {
    y.SetValue(0, 1.0f);
    if (!broken) Flush(y);
    // Fault: stale cache line
    SyncAll();
  }
  CASE(one_core_skips_the_rendezvous) {
    // Fault: wait would hang
    if (!broken || core == 0) SyncAll();
  }
  CASE(rendezvous_in_a_vector_only_kernel) {
    if (broken) {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    }
    // Fault: wait would hang
    SyncAll();
  }
}
