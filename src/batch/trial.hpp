#pragma once

#include "analysis/contract.hpp"
#include "batch/unit.hpp"
#include "link/image.hpp"
#include "sim/pipeline.hpp"

namespace whittle::batch {

/// Runs a function of a linked image on its benchmark's data, or else runs the driver's `main`. Throws
/// `InputError` if a run does not come to its end.
store::Measurement run_trial(const sim::Model& model, const linker::Image& image, const Benchmark& benchmark,
                             const analysis::Contract& contract);

}  // namespace whittle::batch
