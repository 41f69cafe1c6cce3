#pragma once

#include "batch/unit.hpp"
#include "code/analysis/contract.hpp"
#include "code/image.hpp"
#include "sim/pipeline.hpp"

namespace whittle::batch {

/// Runs a function of a linked image on its benchmark's data, or else runs the driver's `main`. Throws
/// `InputError` if a run does not come to its end.
store::Measurement run_trial(const sim::Model& model, const code::Image& image, const Benchmark& benchmark,
                             const code::Contract& contract);

}  // namespace whittle::batch
