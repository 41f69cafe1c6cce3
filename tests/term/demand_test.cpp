#include "term/demand.hpp"

#include "common/terms.hpp"
#include "common/test.hpp"
#include "term/walk.hpp"

namespace whittle::test {

TEST_CASE("bits that are not demanded change no bit that is") {
  const term::Term x = term::variable("x", 32);
  term::TermMap<term::Bits> known;
  term::add_demands(term::extract((x >> term::like(x, 4)) + term::like(x, 3), 0, 8), 0x0c, known);
  CHECK(known.at(x) == 0xf0);

  TermMaker maker(7, {1, 8, 32, 32, 64});
  for (int i = 0; i < 5000 * scale(); ++i) {
    maker.forget();
    const term::Term made = maker.grow(5);
    const term::Bits mask = maker.random.edgy(made.width());
    term::TermMap<term::Bits> demanded;
    term::add_demands(made, mask, demanded);
    const auto value = [&](term::Bits noise) {
      return mask & term::evaluate(made, [&](const term::Term& variable) {
               return term::mix(variable.hash() + static_cast<uint64_t>(i)) ^ (noise & ~demanded[variable]);
             });
    };
    REQUIRE(value(0) == value(maker.random.next()));
  }
}

}  // namespace whittle::test
