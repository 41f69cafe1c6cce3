// Starts each search in the code that was compiled for the machine's width of lanes.

#include "search/stochastic/stochastic.hpp"

namespace whittle::search {
namespace {

template <typename Search>
auto in_lanes_for(const Vocabulary& vocabulary, const Search& search) {
  return lanes::lane_bits_for(vocabulary.isa().word) == 32 ? search(lanes::Width<32>()) : search(lanes::Width<64>());
}

}  // namespace

Summary search(const Problem& problem, const Vocabulary& vocabulary, Judge& judge, const Options& options,
               Checkpoint* checkpoint) {
  return in_lanes_for(vocabulary,
                      [&](auto width) { return search(width, problem, vocabulary, judge, options, checkpoint); });
}

uint64_t search_stochastically(const Problem& problem, const Vocabulary& vocabulary, const Start& start, Judge& judge,
                               const Options& options) {
  return in_lanes_for(
      vocabulary, [&](auto width) { return search_stochastically(width, problem, vocabulary, start, judge, options); });
}

}  // namespace whittle::search
