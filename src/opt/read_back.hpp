#pragma once

#include "ipa/contracts.hpp"
#include "opt/context.hpp"
#include "opt/result.hpp"

namespace whittle::opt {

/// Writes the file with the best version of each changed function into `result.assembly`. Then reads that text back and
/// proves it against the original, so that the output rests on nothing that the optimizer or its cache has said. A
/// change that fails is taken back, and the file is written again.
void write_and_prove(const OptimizerContext& context, const assembly::Module& module, const ipa::Knowledge& knowledge,
                     const ipa::Contracts& contracts, FileResult& result);

}  // namespace whittle::opt
