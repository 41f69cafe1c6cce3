#include "mine/rank.hpp"

#include "isa/syntax.hpp"

namespace whittle::mine {
namespace {

using Finder = std::vector<rules::Match> (rules::Matcher::*)(const rules::Block&) const;

void count_hits(std::vector<rules::Rule>& all, const Corpus& corpus, sim::Goal goal, Finder find) {
  const sim::Model model(corpus.target);
  rules::Matcher matcher(model, goal);
  for (rules::Rule& rule : all) {
    rule.evidence = {};
    matcher.add(rule);
  }
  std::set<std::pair<const rules::Rule*, std::string>> files;
  for (const auto& [block, file, place] : corpus.passages) {
    for (const rules::Match& match : (matcher.*find)(block)) {
      rules::Evidence& seen = all[static_cast<size_t>(match.rule - all.data())].evidence;
      seen.bytes += match.saving.bytes;
      seen.cycles += match.saving.cycles;
      seen.instructions += match.saving.instructions;
      seen.files += files.emplace(match.rule, file).second ? 1 : 0;
      if (seen.hits++ > 0) continue;
      for (const size_t insn : match.window.insns) seen.example.push_back(isa::print(block.insns[insn].instruction));
      seen.place = place;
    }
  }
  std::ranges::stable_sort(all, std::greater(), [&](const rules::Rule& rule) {
    const rules::Evidence& seen = rule.evidence;
    const rules::Saving saving{.bytes = seen.bytes, .cycles = seen.cycles, .instructions = seen.instructions};
    return std::pair(saving.rank(goal), std::ssize(rule.constants) - std::ssize(rule.conditions));
  });
}

}  // namespace

void rank(std::vector<rules::Rule>& rules, const Corpus& corpus, sim::Goal goal, int least_hits) {
  count_hits(rules, corpus, goal, &rules::Matcher::matches);
  do {
    count_hits(rules, corpus, goal, &rules::Matcher::choose);
  } while (std::erase_if(rules, [&](const rules::Rule& rule) { return rule.evidence.hits < least_hits; }) > 0);
}

}  // namespace whittle::mine
