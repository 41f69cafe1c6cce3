#include "search/constants/subject.hpp"

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::derivation {

Subject::Subject(const Problem& problem, size_t output, unsigned word, const std::vector<Example>& known, Meter& meter)
    : words(word),
      demanded(words.cut(problem.outputs[output].demanded)),
      examples(known),
      problem_(problem),
      output_(output),
      meter_(meter) {
  for (size_t input = 0; input < problem.inputs.size(); ++input) {
    if (!problem.inputs[input].is_constant) variables.push_back(input);
  }
  if (variables.size() > 1) std::erase_if(variables, [&](size_t input) { return !depends_on(input); });
  if (variables.size() == 1) find_domain();
}

Subject Subject::on_low_halves(bool is_signed) const {
  Subject half = *this;
  half.demanded &= term::ones(kHalf);
  half.reading_ = half.domain = {.bits = kHalf, .is_signed = is_signed};
  return half;
}

bool Subject::gives_half() const {
  return words.has_halves() && std::ranges::all_of(examples, [&](const Example& example) {
           return ((result(example) ^ words.extended(result(example), kHalf)) & demanded) == 0;
         });
}

std::optional<Example> Subject::sample(const std::vector<Word>& inputs) const {
  meter_.work += budgets::price::kSample;
  return problem_.sample(inputs);
}

bool Subject::depends_on(size_t input) const {
  constexpr size_t kTrials = 8;
  // The last examples are the judge's counterexamples, which show what the others missed.
  const std::span<const Example> latest = std::span(examples).last(std::min(kTrials, examples.size()));
  return std::ranges::any_of(latest, [&](const Example& example) {
    std::vector<Word> inputs = example.inputs;
    inputs[input] = ~inputs[input] & term::ones(problem_.inputs[input].width);
    const std::optional<Example> other = sample(inputs);
    return other && result(*other) != result(example);
  });
}

void Subject::find_domain() {
  const auto is_kept = [&](unsigned bit) { return at(words.power(bit)).x == words.power(bit); };
  for (domain.bits = words.width; domain.bits > 1 && !is_kept(domain.bits - 1);) --domain.bits;
  domain.is_signed = domain.bits < words.width && words.is_negative(at(words.power(domain.bits)).x);
  if (domain.is_signed) ++domain.bits;
}

std::optional<Example> Subject::example_at(std::span<const Word> values) const {
  std::vector<Word> inputs = examples[0].inputs;
  for (size_t i = 0; i < variables.size(); ++i) inputs[variables[i]] = words.cut(values[i]);
  return sample(inputs);
}

Subject::Point Subject::at(Word x) const {
  const std::optional<Example> example = example_at({&x, 1});
  return example ? Point{.x = read(example->inputs[variables[0]]), .y = result(*example)}
                 : Point{.x = words.cut(x), .y = 0};
}

std::optional<std::array<Subject::Point, 2>> Subject::two_results() const {
  std::vector<Point> points;
  for (const Example& example : examples) {
    if (std::ranges::find(points, result(example), &Point::y) != points.end()) continue;
    if (points.size() == 2) return std::nullopt;
    points.push_back({.x = read(example.inputs[variables[0]]), .y = result(example)});
  }
  return points.size() == 2 ? std::optional(std::array{points[0], points[1]}) : std::nullopt;
}

std::vector<Word> fillings(const Words& words, Word value, Word matters) {
  const auto top = static_cast<unsigned>(std::max<Word>(std::bit_width(matters), 1));
  std::vector<Word> found;
  for (const Word filled : {value & matters, value | words.inverted(matters)}) {
    for (const Word any : {filled, words.extended(filled, top), words.cut(filled & term::ones(top))}) {
      if (!contains(found, any)) found.push_back(any);
    }
  }
  return found;
}

}  // namespace whittle::search::derivation
