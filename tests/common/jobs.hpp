#pragma once

#include <nlohmann/json.hpp>

#include "common/test.hpp"
#include "support/process.hpp"

namespace whittle::test {

/// A scratch folder with a batch job, job.toml, whose store is job.db.
class JobFolder {
 public:
  explicit JobFolder(std::string_view job = "") { write("job.toml", job); }

  std::string operator/(std::string_view name) const { return scratch_ / name; }
  /// Makes any folders on the way.
  std::string write(std::string_view name, std::string_view contents) const;
  void write_program(std::string_view name, std::string_view shell_text) const;
  /// Files f0.s, f1.s and so on for rv32im, each with a function of another length.
  void write_assembly_files(int count) const;

  /// The program and its arguments, to run the job in a process of its own.
  Command command(const Command& more = {}) const;
  Outcome batch(const Command& more = {}) const;
  /// Runs the job, which must go through, and says how many units it had to run.
  int units_run(const Command& more = {}) const;
  nlohmann::json report(std::string_view store = "job.db") const;

 private:
  ScratchFolder scratch_;
};

/// The one entry of a report's list whose keys have the values of `wanted`.
nlohmann::json entry_in(const nlohmann::json& list, const nlohmann::json& wanted);

}  // namespace whittle::test
