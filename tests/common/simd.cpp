#include "common/simd.hpp"

#include <absl/cleanup/cleanup.h>
#include <hwy/targets.h>

namespace whittle::test {

void with_each_kernel_set(const std::function<void()>& action) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (const int64_t kernels : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(kernels);
    action();
  }
}

}  // namespace whittle::test
