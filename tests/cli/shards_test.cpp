// One search, split by `search --shard` and put together by `search --merge`.

#include <nlohmann/json.hpp>
#include <thread>

#include "common/tools.hpp"

namespace whittle::test {
namespace {

const char* const kSixSteps = "(((x - y) ^ x) + ((y & x) << 3)) | y";
const char* const kNoShortCode = "((x * 0x9e3779b1) ^ (y * 0x85ebca6b) >> 15) * 0xc2b2ae35";

/// A search that is long enough to be split, with a folder for its shards.
class SplitSearch {
 public:
  explicit SplitSearch(std::string expression) : expression_(std::move(expression)) {}

  Command words(const Command& more) const {
    return joined({{"search", "-t", "rv32im", "-e", expression_, "--goal", "length", "--max-length", "6", "-j", "1"},
                   {"--use", "add,sub,and,or,xor,sltu,addi,slli,srli", "--constants=-1,1,3,31"},
                   {"--shard-folder", folder_ / "shards"},
                   more});
  }
  Outcome run(const Command& more) const { return whittle(words(more)); }

  nlohmann::json result(const Command& more) const {
    const Outcome outcome = run(joined({more, {"--json", "-"}}));
    INFO(outcome.errors);
    REQUIRE(outcome.status == 0);
    return nlohmann::json::parse(outcome.out).at("files").at(0).at("functions").at(0);
  }

  /// Nothing, until that shard has saved its progress.
  std::string file_of(const std::string& shard) const {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder_ / "shards", ignored)) {
      if (entry.path().string().ends_with(shard + ".json")) return entry.path();
    }
    return {};
  }

 private:
  ScratchFolder folder_;
  std::string expression_;
};

}  // namespace

TEST_CASE("merged shards give the code and the claim of one search") {
  const std::string expression = GENERATE(kSixSteps, kNoShortCode);
  const SplitSearch search(expression);
  const nlohmann::json whole = search.result({});
  CHECK(whole.at("search").at("exhausted").at(0).at("length") == (expression == kSixSteps ? 5 : 6));
  for (const std::string shard : {"3/3", "1/3", "2/3"}) CHECK(search.run({"--shard", shard}).status == 0);
  CHECK(search.result({"--merge", "3"}) == whole);
}

TEST_CASE("a shard that is stopped or killed goes on, and until it is done the merge claims less") {
  const SplitSearch search(kNoShortCode);
  {
    const Isolated killed(joined({{program_folder() / "whittle"}, search.words({"--shard", "1/2"})}), "/");
    while (search.file_of("1-of-2").empty() && !killed.status())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  CHECK(search.run({"--shard", "1/2"}).status == 0);

  const Command briefly{"--shard", "2/2", "--effort", "100"};
  REQUIRE(search.run(briefly).status == 3);
  const Outcome early = search.run({"--merge", "2"});
  CHECK(has(early.errors, "a shard has not finished"));
  CHECK_FALSE(has(early.out, "length 6"));
  size_t runs = 0;
  while (search.run(briefly).status == 3) REQUIRE(++runs < 100);
  CHECK(has(search.run({"--merge", "2"}).out, "exhausted: no sequence of length 6 or less"));
}

TEST_CASE("a merge refuses a shard that is missing, damaged, a copy, or of another search") {
  const SplitSearch search(kNoShortCode);
  const auto refusal = [&](const Command& more) {
    const Outcome outcome = search.run(joined({{"--merge", "2"}, more}));
    CHECK(outcome.status == 2);
    return outcome.errors;
  };
  search.run({"--shard", "1/2", "--effort", "10"});
  CHECK(has(refusal({}), "shard 2 of 2 has not run"));
  search.run({"--shard", "2/2", "--effort", "10"});
  CHECK(has(refusal({"--cpu", "ibex"}), "shard 1 of 2 has not run"));
  const std::string first = read_text(search.file_of("1-of-2"));
  for (const std::string& contents : {first, first.substr(0, first.size() / 2), std::string()}) {
    write_atomically(search.file_of("2-of-2"), contents);
    CHECK(has(refusal({}), "2-of-2.json: this file of a shard is damaged"));
  }
  CHECK(has(search.run({"--shard", "3/2"}).errors, "--shard"));
}

}  // namespace whittle::test
