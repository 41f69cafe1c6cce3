#include "report/marks.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <cmath>

#include "opt/skip.hpp"
#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

constexpr std::string_view kMarkStart = "whittle: format=";
constexpr std::string_view kMarkFormat = "1";

/// The strings of an object's `.comment` section.
std::vector<std::string> comments_of(const elf::Object& object) {
  const auto section = std::ranges::find(object.sections, ".comment", &elf::Section::name);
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

std::string directive_for(std::string_view fields, std::string_view source) {
  std::string escaped;
  for (const char c : source)
    escaped += is_word(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<uint8_t>(c));
  return fmt::format("\n\t.ident\t\"{}{} {} source={}\"\n", kMarkStart, kMarkFormat, fields, escaped);
}

/// The patterns of --skip that match in the file, and those that do not. Only a whole build shows whether one matches
/// nothing. They may hold any character, so they are written in hexadecimal.
std::string skip_fields(const Run& run) {
  std::string hits;
  std::string misses;
  for (const std::string& pattern : opt::skip_patterns(run.settings->skip))
    (run.files.at(0).result.matched_skips.contains(pattern) ? hits : misses) += absl::BytesToHexString(pattern) + ',';
  return (hits.empty() ? "" : " skip_hits=" + hits) + (misses.empty() ? "" : " skip_misses=" + misses);
}

/// The patterns of --skip that match in none of the marked files.
std::set<std::string> unmatched_skips(const std::set<std::string>& marks) {
  std::set<std::string> patterns;
  for (const std::string& mark : marks) {
    for (const std::string& hex : split(field_of(mark, "skip_misses"), ","))
      patterns.insert(absl::HexStringToBytes(hex));
  }
  for (const std::string& mark : marks) {
    for (const std::string& hex : split(field_of(mark, "skip_hits"), ",")) patterns.erase(absl::HexStringToBytes(hex));
  }
  return patterns;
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
  const Run::Bytes bytes = file.assembled.value_or(Run::Bytes());
  return directive_for(
      fmt::format("target={} goal={} functions={} changed={} skipped={} old_bytes={} new_bytes={} "
                  "old_cycles={:.0f} new_cycles={:.0f}{}",
                  run.target->name, name_of(run.settings->goal), functions.size(), count(Status::Changed),
                  count(Status::Skipped), bytes.before, bytes.after, before, after, skip_fields(run)),
      source);
}

std::string mark_of_debug_build(std::string_view level, std::string_view source) {
  return directive_for(fmt::format("debug={}", level), source);
}

bool has_mark(const elf::Object& object) {
  return std::ranges::any_of(comments_of(object),
                             [](const std::string& comment) { return comment.starts_with(kMarkStart); });
}

void BuildSummary::add(const elf::Object& object) {
  const std::vector<std::string> comments = comments_of(object);
  size_t count = 0;
  bool is_marked = false;
  for (const std::string& comment : comments) {
    if (!comment.starts_with(kMarkStart)) continue;
    if (const std::string format = field_of(comment, "format"); format != kMarkFormat)
      fail("{}: its mark has format {}; this whittle reads {}", object.name, format, kMarkFormat);
    is_marked = true;
    if (const std::string level = field_of(comment, "debug"); !level.empty()) {
      debug_builds_.emplace(field_of(comment, "source"), level);
      continue;
    }
    marks_.insert(comment);
    ++count;
  }
  if (count > 0 && object.is_linked) programs_.emplace_back(object.name, count);
  if (!is_marked && std::ranges::any_of(object.sections, &elf::Section::is_code))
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
  for (const auto& [source, level] : debug_builds_)
    text += fmt::format("{}: a debug build ({}), so left alone\n", source, level);
  for (const std::string& name : written_by_hand_)
    text += fmt::format("{}: not from a compiler, so left alone\n", name);
  for (const std::string& name : bypassed_) text += fmt::format("{}: BYPASSED whittle\n", name);
  for (const std::string& pattern : unmatched_skips(marks_))
    text += fmt::format("--skip '{}' matches no function of these files; was it inlined?\n", pattern);
  if (!debug_builds_.empty())
    text += "To have debug builds optimized, put --optimize-debug-builds into .whittle or WHITTLE_FLAGS.\n";
  if (marks_.empty() && debug_builds_.empty()) text += "No code has come through whittle.\n";
  if (!is_complete()) {
    text +=
        "Check the folder after -B ('whittle wrapper' prints it), give it to the link too if there is -flto, look for\n"
        "whittle's warnings in the build's output, and rebuild from clean.\n";
  }
  return text;
}

}  // namespace whittle::report
