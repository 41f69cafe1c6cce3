// The HTML report: the files in page/, and the data that their script reads.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "report/alignment.hpp"
#include "report/bug_report.hpp"
#include "report/excerpts.hpp"
#include "report/page_files.hpp"
#include "report/quality_json.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

using Data = nlohmann::ordered_json;

Data rounded(double value) {
  const double near = std::round(value * 100) / 100;
  return near == std::floor(near) ? Data(static_cast<int64_t>(near)) : Data(near);
}

/// Rows that many functions share, each kept once.
class Pool {
 public:
  size_t number(const Data& row) {
    const auto [known, is_new] =
        numbers_.try_emplace(row.dump(-1, ' ', false, Data::error_handler_t::replace), rows.size());
    if (is_new) rows.push_back(row);
    return known->second;
  }

  Data rows = Data::array();

 private:
  std::unordered_map<std::string, size_t> numbers_;
};

/// Writes rows as lists, whose columns `unpack` in page.js names.
class Packer {
 public:
  explicit Packer(const Quality& quality) : quality_(quality), study_(quality.study) {}

  Data pack() {
    Data data = overview_of(quality_);
    Data functions = Data::array();
    for (const Entry& entry : study_.entries) functions.push_back(row_of(entry));
    Data kernels = Data::array();
    for (const Kernel& kernel : study_.kernels) {
      Data versions = Data::array();
      for (const Kernel::Version& version : kernel.versions)
        versions.push_back((2 * version.entry) + (version.is_new ? 1 : 0));
      kernels.push_back({kernel.results_differ ? 1 : 0, versions});
    }
    for (size_t i = 0; quality_.against && i < quality_.against->changes.size(); ++i) {
      const Comparison::Change& change = quality_.against->changes[i];
      const auto code = [&](const Entry* entry) {
        return entry == nullptr ? Data() : Data(number_of_code(entry->function->original));
      };
      Data& row = data["against"]["changes"][i];
      row.update({{"before", code(change.before)}, {"after", code(change.after)}});
      if (change.before != nullptr && change.after != nullptr)
        row["alignment"] = align(change.before->function->original, change.after->function->original);
    }
    for (size_t i = 0; i < quality_.misses.size(); ++i) {
      const Miss& miss = quality_.misses[i];
      const std::string report = miss.report.empty() ? unreduced_report(study_, miss, quality_.misses) : miss.report;
      Data& row = data["misses"][i];
      row["heading"] = miss.heading();
      for (const std::string& line : std::vector<std::string>(absl::StrSplit(report, '\n')))
        row["report"].push_back(texts_.number(line));
    }
    data.update({{"functions", functions},
                 {"kernels", kernels},
                 {"units", units_.rows},
                 {"codes", codes_.rows},
                 {"lines", lines_.rows},
                 {"texts", texts_.rows},
                 {"spaces", spaces_.rows}});
    return data;
  }

 private:
  /// The definition of a function, or else its whole file.
  std::string_view source_of(const store::Result& result, const store::Function& function) {
    const std::string_view definition =
        excerpts_.try_emplace(result.source, result.source).first->second.definition_of(function.name);
    return definition.empty() ? trim(result.source) : definition;
  }

  size_t number_of_code(const store::Code& code) {
    Data lines = Data::array();
    for (const store::Line& line : code.lines)
      lines.push_back(lines_.number({line.text, line.cycles, texts_.number(line.note)}));
    const store::Measurement& run = code.measured;
    return codes_.number({lines, rounded(code.cycles), code.worst_cycles, code.size(), code.data_bytes, code.literals,
                          code.instructions, code.empty_slots, rounded(run.cycles), run.calls,
                          rounded(run.veneer_cycles), texts_.number(run.trouble)});
  }

  Data row_of(const Entry& entry) {
    const store::Function& function = *entry.function;
    const store::Result& result = *entry.result;
    Data spaces = Data::array();
    for (const store::Exhausted& space : function.exhausted) {
      const auto listed = [&](const auto& items) { return texts_.number(fmt::to_string(fmt::join(items, " "))); };
      spaces.push_back(spaces_.number({space.length, space.lower_bound, listed(space.instructions),
                                       listed(space.constants), space.all_small_immediates ? 1 : 0}));
    }
    const int marks = (entry.is_measured ? 1 : 0) | (function.cut_short ? 2 : 0) |
                      (function.gains_data_timing ? 4 : 0) | (function.gain_unconfirmed ? 8 : 0);
    return {texts_.number(function.name),
            units_.number({texts_.number(result.name.input), entry.setup, texts_.number(result.command_line()),
                           texts_.number(result.core)}),
            entry.kernel,
            texts_.number(name_of(function.status)),
            texts_.number(function.is_changed() ? function.proved_by : function.reason),
            number_of_code(function.original),
            function.is_changed() ? Data(number_of_code(function.best)) : Data(-1),
            texts_.number(function.is_changed() ? align(function.original, function.best) : ""),
            rounded(entry.cost),
            rounded(entry.improved),
            rounded(entry.best),
            (2 * entry.best_entry) + (entry.best_is_new ? 1 : 0),
            entry.veneers,
            marks,
            spaces,
            texts_.number(source_of(result, function))};
  }

  const Quality& quality_;
  const Study& study_;
  Pool texts_;
  Pool lines_;
  Pool codes_;
  Pool spaces_;
  Pool units_;
  std::map<std::string_view, Excerpts> excerpts_;
};

}  // namespace

std::string quality_page(const Quality& quality) {
  // With no '<' in it, nothing in the data can end its element.
  const std::string data = absl::StrReplaceAll(
      Packer(quality).pack().dump(-1, ' ', false, Data::error_handler_t::replace), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kPageHtml, {{"/* page.css */", kPageStyle},
                                         {"/* page.js */", kPageScript},
                                         {"\"data\": null", data.substr(1, data.size() - 2)}});
}

}  // namespace whittle::report
