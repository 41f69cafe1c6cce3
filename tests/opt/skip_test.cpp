#include "opt/skip.hpp"

#include "common/test.hpp"

namespace whittle::test {

TEST_CASE("a skip pattern matches a function by any name that its source gives it") {
  std::string text = ".set twin, g\n";
  for (const char* name : {"f", "f.constprop.0", "f.part.0.lto_priv.1", "ff", "g", "_ZN3hal4waitEii",
                           "_ZL5pulsev.isra.0", "_Z4sendIiLi2EEvT_", "_ZN12_GLOBAL__N_13Pin3setEv", "_ZN3PinlsEi"})
    text += fmt::format(".type {0}, @function\n{0}: ret\n.size {0}, .-{0}\n", name);
  const auto module = module_of(target("rv32im"), text);
  for (const auto& [list, functions] :
       std::map<std::string, std::set<std::string>>{{"f", {"f", "f.constprop.0", "f.part.0.lto_priv.1"}},
                                                    {"f.constprop.0", {"f.constprop.0"}},
                                                    {"ff, g", {"ff", "g"}},
                                                    {"twin", {"g"}},
                                                    {"wait", {"_ZN3hal4waitEii"}},
                                                    {"hal::*", {"_ZN3hal4waitEii"}},
                                                    {"hal::wait(int, int),g", {"_ZN3hal4waitEii", "g"}},
                                                    {"pulse", {"_ZL5pulsev.isra.0"}},
                                                    {"send", {"_Z4sendIiLi2EEvT_"}},
                                                    {"Pin::set", {"_ZN12_GLOBAL__N_13Pin3setEv"}},
                                                    {"Pin::operator<<", {"_ZN3PinlsEi"}},
                                                    {"hal", {}}}) {
    INFO(list);
    CHECK(opt::find_skipped(*module, std::vector{list}).functions == functions);
  }
}

TEST_CASE("opt warns of a skip pattern that matches nothing") {
  const ScratchFolder scratch;
  const Outcome outcome = whittle({"opt", scratch.write("a.s", "f: ret"), "-t", "rv32im", "--skip", "f,gg"});
  CHECK(outcome.status == 0);
  CHECK(has(outcome.out, "f: left as it is: --skip names it"));
  CHECK(has(outcome.errors, "--skip 'gg' matches no function"));
  CHECK_FALSE(has(outcome.errors, "'f'"));
}

}  // namespace whittle::test
