// The cache of functions, slices and solver replies. No output may depend on what it holds, or on the threads.

#include <tbb/task_arena.h>

#include <mutex>

#include "common/tools.hpp"
#include "opt/optimize.hpp"

namespace whittle::test {
namespace {

class MemoryCache : public ResultCache {
 public:
  std::optional<std::string> find(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    return results.contains(key) ? std::optional(results.at(key)) : std::nullopt;
  }
  void keep(const std::string& key, std::string result) override {
    const std::scoped_lock lock(mutex_);
    results[key] = std::move(result);
  }
  ptrdiff_t count(std::string_view kind) const {
    return std::ranges::count_if(results, [&](const auto& entry) { return entry.first.starts_with(kind); });
  }

  std::map<std::string, std::string> results;

 private:
  std::mutex mutex_;
};

opt::FileResult built(const assembly::Module& module, MemoryCache& cache, int threads = 1) {
  opt::Settings settings;
  settings.goal = sim::Goal::Size;
  settings.is_build = true;
  settings.cache = &cache;
  return tbb::task_arena(threads).execute([&] { return opt::optimize(module, {}, settings); });
}

ptrdiff_t changes_in(const opt::FileResult& result) {
  return std::ranges::count(result.functions, opt::FunctionResult::Status::Changed, &opt::FunctionResult::status);
}

}  // namespace

TEST_CASE("a function is optimized once, whatever its lines and labels") {
  const std::string name = GENERATE("pic32", "rv32imac", "arm9-thumb", "cortex-m4", "esp8266");
  INFO(name);
  const ScratchFolder scratch;
  const auto compiled = [&](const std::string& before) {
    const std::string source = scratch.write("a.c", before + read_text(source_path("bench/programs/text.c")));
    gcc(target(name), {"-Os", "-g", "-w", "-D__LINE__=0", "-fno-toplevel-reorder", "-I",
                       source_path("bench/programs/runtime"), "-S", source, "-o", scratch / "a.s"});
    return module_of(target(name), read_text(scratch / "a.s"));
  };
  MemoryCache cache;
  REQUIRE(changes_in(built(*compiled(""), cache)) > 0);
  const ptrdiff_t functions = cache.count("function ");

  // This moves every line, and renumbers every label and literal.
  const auto edited =
      compiled("\n\nconst char* added(int* p) { while (*p != 0x12345) ++p; return p[1] ? \"one\" : \"two\"; }\n");
  const opt::FileResult warm = built(*edited, cache);
  CHECK(cache.count("function ") == functions + 1);

  MemoryCache empty;
  CHECK(built(*edited, empty, 2).assembly == warm.assembly);
  std::erase_if(empty.results, [](const auto& entry) { return entry.first.starts_with("function "); });
  REQUIRE(empty.count("slice ") > 0);
  CHECK(built(*edited, empty).assembly == warm.assembly);
}

TEST_CASE("a new literal with an offset comes back from the cache") {
  const isa::Target& machine = target("cortex-m4");
  const auto module = module_of(machine, function_text(machine,
                                                       "movw r0, #:lower16:v-8; movt r0, #:upper16:v-8\n"
                                                       "ldr r1, .L1; b g; .align 2; .L1: .word w"));
  MemoryCache cache;
  const std::string cold = built(*module, cache).assembly;
  CHECK(has(cold, "ldr.n\tr0, =v-8"));
  CHECK(built(*module, cache).assembly == cold);
}

TEST_CASE("a wrong entry of the cache is not written out") {
  const auto adding = [](int second) {
    return module_of(target("rv32im"),
                     function_text(target("rv32im"), fmt::format("addi a0, a0, 3; addi a0, a0, {}; ret", second)));
  };
  MemoryCache right;
  MemoryCache other;
  REQUIRE(has(built(*adding(4), right).assembly, "a0, 7"));
  REQUIRE(has(built(*adding(5), other).assembly, "a0, 8"));
  right.results.lower_bound("function ")->second = other.results.lower_bound("function ")->second;
  const opt::FileResult result = built(*adding(4), right);
  CHECK(changes_in(result) == 0);
  CHECK(has(result.functions.at(0).reason, "read back"));
}

}  // namespace whittle::test
