#pragma once

#include "mine/corpus.hpp"

namespace whittle::mine {

/// A window of the corpus, as code by itself.
struct Sample {
  Sample(const rules::Block& in, const rules::Window& window);

  const rules::Block* block;
  std::vector<size_t> insns;
  Instructions code;  ///< Its branch has a short form if any label could give it one.
  RegSet dead;
  size_t shape = 0;  ///< The same for those that differ only in their numbers, and in registers of the same classes.
};

/// Up to `most` windows of `length` related instructions, the most promising first. Common shapes come before rare
/// ones, and have more samples.
std::vector<Sample> harvest(const Corpus& corpus, size_t length, size_t most);

}  // namespace whittle::mine
