#pragma once

#include "mine/corpus.hpp"

namespace whittle::mine {

/// A window of the corpus, as code by itself.
struct Sample {
  Instructions code;
  RegSet dead;
  size_t shape = 0;  ///< The same for those that differ only in their numbers, and in registers of the same classes.
  const rules::Block* block = nullptr;
  std::vector<size_t> steps{};
};

/// At most so many windows of `length` instructions that have to do with one another, the most promising first. Common
/// shapes come before rare ones, and have more samples.
std::vector<Sample> harvest(const Corpus& corpus, size_t length, size_t most);

}  // namespace whittle::mine
