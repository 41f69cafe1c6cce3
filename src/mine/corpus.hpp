#pragma once

#include <deque>
#include <functional>

#include "ipa/contracts.hpp"
#include "mine/rewrite.hpp"
#include "rules/block.hpp"
#include "store/records.hpp"

namespace whittle::mine {

/// The code that rules are found in and counted on. Its delay slots are empty, as a compiler's peepholes see them.
class Corpus {
 public:
  explicit Corpus(const isa::Target& for_target) : target(for_target) {}

  /// Adds the functions of a module, or only those whose names `is_wanted` accepts.
  void add(const std::string& path, const assembly::Module& module, const ipa::Knowledge& knowledge,
           const std::function<bool(const std::string&)>& is_wanted = {});
  /// Adds a batch result: the compiler's code for each function, and whittle's rewrites of the short ones.
  void add(const store::Result& result);

  struct CorpusBlock {
    rules::Block block;
    std::string file;
    std::string place;
  };

  const isa::Target& target;
  std::vector<CorpusBlock> passages;
  std::vector<Rewrite> rewrites;  ///< Those that are known already.
  size_t instructions = 0;

 private:
  void add(const std::string& path, const ir::Function& function, const analysis::Contract& contract);

  std::deque<ir::Function> functions_;
};

}  // namespace whittle::mine
