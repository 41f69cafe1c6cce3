#include "report/marks.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

constexpr std::string_view kMarkStart = "whittle: format=";
constexpr std::string_view kMarkFormat = "1";

/// The strings of an object's `.comment` section.
std::vector<std::string> comments_of(const code::elf::Object& object) {
  const auto section = std::ranges::find(object.sections, ".comment", &code::elf::Section::name);
  if (section == object.sections.end()) return {};
  return absl::StrSplit(std::string(section->bytes), '\0', absl::SkipEmpty());
}

/// The value of "key=value" in a mark. That of the source comes last, and may hold spaces.
std::string field_of(const std::string& mark, const std::string& key) {
  const size_t at = mark.find(' ' + key + '=');
  if (at == std::string::npos) return "";
  const size_t start = at + key.size() + 2;
  return mark.substr(start, key == "source" ? std::string::npos : mark.find(' ', start) - start);
}

/// The figures of one mark, or of several.
class Totals {
 public:
  void add(const std::string& mark) {
    for (const char* key : {"functions", "changed", "skipped", "old_bytes", "new_bytes", "old_cycles", "new_cycles"})
      sums_[key] += std::strtod(field_of(mark, key).c_str(), nullptr);
  }

  std::vector<std::string> row(std::vector<std::string> start) {
    for (const char* key : {"functions", "changed", "skipped"}) start.push_back(fmt::format("{:.0f}", sums_[key]));
    for (const std::string unit : {"bytes", "cycles"}) {
      const double before = sums_["old_" + unit];
      const double after = sums_["new_" + unit];
      start.push_back(
          fmt::format("{:.0f} -> {:.0f} ({:+.1f}%)", before, after, before > 0 ? 100 * ((after / before) - 1) : 0));
    }
    return start;
  }

 private:
  std::map<std::string, double> sums_;
};

}  // namespace

std::string mark_of(const Run& run, std::string_view source) {
  using Status = opt::FunctionResult::Status;
  const Run::File& file = run.files.at(0);
  const std::vector<opt::FunctionResult>& functions = file.result.functions;
  double before = 0;
  double after = 0;
  for (const opt::FunctionResult& result : functions) {
    if (!result.original) continue;
    before += result.original->cost.cycles;
    after += (result.status == Status::Changed ? result.finalists[0] : *result.original).cost.cycles;
  }
  const auto count = [&](Status status) { return std::ranges::count(functions, status, &opt::FunctionResult::status); };
  std::string escaped;
  for (const char c : source)
    escaped += is_word(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<uint8_t>(c));
  const Run::Bytes bytes = file.assembled.value_or(Run::Bytes());
  return fmt::format(
      "\n\t.ident\t\"{}{} target={} goal={} functions={} changed={} skipped={} old_bytes={} new_bytes={} "
      "old_cycles={:.0f} new_cycles={:.0f} source={}\"\n",
      kMarkStart, kMarkFormat, run.target->name, name_of(run.settings->goal), functions.size(), count(Status::Changed),
      count(Status::Skipped), bytes.before, bytes.after, before, after, escaped);
}

void BuildSummary::add(const code::elf::Object& object) {
  const std::vector<std::string> comments = comments_of(object);
  size_t count = 0;
  for (const std::string& comment : comments) {
    if (!comment.starts_with(kMarkStart)) continue;
    if (const std::string format = field_of(comment, "format"); format != kMarkFormat)
      fail("{}: its mark has format {}; this whittle reads {}", object.name, format, kMarkFormat);
    marks_.insert(comment);
    ++count;
  }
  if (count > 0 && object.is_linked) programs_.emplace_back(object.name, count);
  if (count == 0 && std::ranges::any_of(object.sections, &code::elf::Section::is_code))
    (comments.empty() ? written_by_hand_ : bypassed_).push_back(object.name);
}

std::string BuildSummary::text() const {
  Table table;
  Totals all;
  for (const std::string& mark : marks_) {
    Totals one;
    one.add(mark);
    all.add(mark);
    table.push_back(one.row({field_of(mark, "source"), field_of(mark, "target"), field_of(mark, "goal")}));
  }
  std::ranges::sort(table);
  table.insert(table.begin(),
               {"source", "target", "goal", "functions", "changed", "skipped", "bytes, assembled", "cycles, modelled"});
  table.push_back(all.row({"in all", "", ""}));
  std::string text = marks_.empty() ? "" : tabulate(table, 0) + '\n';
  for (const auto& [name, count] : programs_) text += fmt::format("{}: linked from {} of these\n", name, count);
  for (const std::string& name : written_by_hand_)
    text += fmt::format("{}: not from a compiler, so left alone\n", name);
  for (const std::string& name : bypassed_) text += fmt::format("{}: BYPASSED whittle\n", name);
  if (marks_.empty()) text += "No code has come through whittle.\n";
  if (!is_complete()) {
    text +=
        "Check the folder after -B ('whittle wrapper' prints it), give it to the link too if there is -flto, look for\n"
        "whittle's warnings in the build's output, and rebuild from clean.\n";
  }
  return text;
}

}  // namespace whittle::report
