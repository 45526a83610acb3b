// TaoAffineGridBackward: the gradient of theta, from that of the grid.
#include "op_host/sampling/affine_grid_def.h"

namespace ops {

class TaoAffineGridBackward : public OpDef {
 public:
  explicit TaoAffineGridBackward(const char* name) : OpDef(name) {
    tao::affine_grid::Define<true>(*this, "upstream", "gradient");
  }
};

OP_ADD(TaoAffineGridBackward);

}  // namespace ops
