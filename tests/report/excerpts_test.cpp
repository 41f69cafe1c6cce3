#include "report/excerpts.hpp"

#include "common/test.hpp"

namespace whittle::test {

TEST_CASE("an excerpt is the definition of one function") {
  const report::Excerpts excerpts(R"(#define BRACE { /* }
*/
struct s { int (*f)(void); };
static int helper(void) { return '}'; }
int old(a, b) int a; int (*b)(); { return "{"[0]; } // helper {
/* wanted */ __attribute__((cold)) int wanted(int x) { if (x) { return helper(); } return 0; }
)");
  CHECK(excerpts.definition_of("wanted.part.0").ends_with("return helper(); } return 0; }"));
  CHECK(has(excerpts.definition_of("wanted"), "/* wanted */"));
  CHECK(excerpts.definition_of("old") == R"(int old(a, b) int a; int (*b)(); { return "{"[0]; })");
  CHECK(excerpts.definition_of("f").empty());
}

TEST_CASE("a function comes with the declarations that it needs, and no others") {
  CHECK(report::with_its_needs(R"(
typedef int word; typedef long unused; typedef word (*hook)(word);
struct node; enum { first, second }; enum { third };
struct node { hook call; };
extern const word table[]; const word table[] = {1, 2}; int other(void);
static inline word wanted(struct node *n);
static word helper(void) { return second; }
int caller(void) { return wanted(0); }
static inline word wanted(struct node *n) { static int k; return n->call(table[helper()]) + k; })",
                               "wanted") == R"(typedef int word;
typedef word (*hook)(word);
struct node;
enum { first, second };
struct node { hook call; };
extern const word table[];
const word table[] = {1, 2};
word wanted(struct node *n);
static word helper(void) { return second; }
word wanted(struct node *n) { static int k; return n->call(table[helper()]) + k; }
)");
}

}  // namespace whittle::test
