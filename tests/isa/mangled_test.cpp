#include "common/mangle.hpp"
#include "common/test.hpp"
#include "isa/catalog.hpp"

namespace whittle::test {
namespace {

/// Loads every target of some files, works out a sample of its forms, and reads a line with it.
void use(const std::vector<std::string>& files, const std::string& name, term::Random& random) {
  constexpr size_t kForms = 40;
  const isa::Target machine = isa::Catalog(files).target(name);
  for (size_t i = 0; i < kForms && !machine.isa->forms.empty(); ++i) {
    const isa::Form& form = random.pick(machine.isa->forms);
    if (!form.is_alias()) isa::timing_of(machine.core, form);
  }
  module_of(machine, "f: " + machine.abi.return_text);
}

}  // namespace

TEST_CASE("a mangled spec gives a result or a clean error") {
  const auto [name, file, companion] = GENERATE(table<std::string, std::string, std::string>({
      {"toy8", "tests/data/toy8.isa", "tests/data/toy8.toml"},
      {"toy8", "tests/data/toy8.toml", "tests/data/toy8.isa"},
      {"esp32", "isa-specs/xtensa.isa", ""},
      {"pic32", "isa-specs/mips32.isa", ""},
      {"pic32", "isa-specs/cores/m4k.toml", ""},
      {"pic32", "isa-specs/targets/pic32.toml", ""},
      {"cortex-m0", "isa-specs/arm.isa", ""},
  }));
  const std::string text = read_text(source_path(file));
  const ScratchFolder scratch;
  term::Random random(text.size());
  int errors = 0;
  for (int i = 0; i < 40 * scale(); ++i) try {
      std::vector<std::string> files{
          scratch.write(std::filesystem::path(file).filename().string(), mangled(text, random))};
      if (!companion.empty()) files.push_back(source_path(companion));
      INFO(read_bytes(files[0]));
      use(files, name, random);
    } catch (const InputError& error) {
      REQUIRE(std::string_view(error.what()).size() > 5);
      ++errors;
    }
  CHECK(errors > 0);
}

}  // namespace whittle::test
