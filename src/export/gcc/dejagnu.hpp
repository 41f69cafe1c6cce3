#pragma once

#include "export/gcc/plan.hpp"
#include "support/files.hpp"

namespace whittle::exporter::gcc {

/// The driver of a folder of tests, which runs them for the targets whose names start with `port`.
std::string dejagnu_driver(const std::string& port);

/// An instruction up to its label or comment, which another configuration of the port may spell otherwise.
std::string stable_part(std::string_view line);
/// An expression of Tcl that finds these instructions in this order.
std::string scan_expression(const std::vector<std::string>& lines);

/// Writes DejaGnu tests. Each asserts that the code which an unpatched compiler emits for it no longer appears.
class TestWriter {
 public:
  /// An empty `compiler` stands for the target's. Throws `InputError` if one that is given cannot be run.
  TestWriter(const isa::Target& target, const Port& port, std::span<const Plan> plans, Command compiler);

  bool has_compiler() const { return !compiler_.empty(); }

  /// A test in plain C, or "" if the compiler does not make the matched code from any that was tried.
  /// `in_peephole` says that no other pass can apply the rule.
  std::string c_test(const Plan& plan, bool in_peephole) const;
  /// A test that starts from RTL, or "" if the compiler does not make the matched code from that. `dumped` is what
  /// peephole2 prints for the rule.
  std::string rtl_test(const Plan& plan, const std::string& dumped) const;

 private:
  using Lines = std::vector<std::string>;

  /// Empty if it fails.
  std::string assembly_of(const std::string& source, const Command& options) const;
  /// The text of the instructions that the rule would rewrite, if there are any.
  Lines rewritten_lines(const Plan& plan, const std::string& source) const;
  /// `dumped` is what peephole2's dump must hold, if anything.
  std::string test(const std::string& source, const Command& options, const Lines& gone,
                   const std::string& dumped) const;

  const isa::Target& target_;
  const Port& port_;
  std::span<const Plan> plans_;
  Command compiler_;
  ScratchFolder scratch_;
};

}  // namespace whittle::exporter::gcc
