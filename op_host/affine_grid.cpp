// TaoAffineGrid: the grid (N, [D,] H, W, d) of theta (N, d, d + 1).
#include "op_host/sampling/affine_grid_def.h"

namespace ops {

class TaoAffineGrid : public OpDef {
 public:
  explicit TaoAffineGrid(const char* name) : OpDef(name) {
    tao::affine_grid::Define<false>(*this, "theta", "grid");
  }
};

OP_ADD(TaoAffineGrid);

}  // namespace ops
