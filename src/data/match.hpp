#pragma once

#include "data/comparison.hpp"

namespace whittle::data {

/// Two functions of different files, made ready for a proof.
///
/// The prover assumes that equal symbols mean equal addresses. So each data label is replaced by the object that the
/// function reaches through it: `.LANCHOR0+4` becomes `b`, and B's `.LC3` becomes A's `.LC0` if the two hold the same
/// constant.
struct Match {
  ir::Function a;
  ir::Function b;
  std::string against_proof{};       ///< If set, why the functions may differ even if their code agrees.
  std::string against_refutation{};  ///< If set, why they may agree even if their code differs.
  std::string assumptions{};  ///< Lines that say which numbers of two linked programs are taken to be one address.
};

Match match(Comparison& files, const ir::Function& a, const ir::Function& b);

}  // namespace whittle::data
