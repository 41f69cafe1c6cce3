// What a store keeps through changes, failures and mishaps.

#include <fstream>
#include <thread>

#include "common/jobs.hpp"
#include "store/store.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

constexpr const char* kAssemblyJob = "inputs = ['*.s']\ntargets = ['rv32im']\nmeasure_only = true\n";

std::set<std::string> finished_in(const std::string& path) {
  std::set<std::string> inputs;
  if (!std::filesystem::exists(path)) return inputs;
  for (const store::Result& result : store::Store(path, store::Database::Open::Existing).contents().results) {
    CHECK(result.status == store::Result::Status::Done);
    inputs.insert(result.name.input);
  }
  return inputs;
}

std::string query(const std::string& path, const char* sql) {
  std::string answer;
  store::Database(path, {.name = "store", .id = 0x57485453, .version = 1}, store::Database::Open::Existing)
      .run(sql, {}, [&](const store::Row& row) { answer += row.text(0); });
  return answer;
}

/// Each of `write_assembly_files` must be there, with the right length.
void check_complete(const JobFolder& folder, int count) {
  const nlohmann::json report = folder.report();
  CHECK(report["pending"].empty());
  REQUIRE(std::ssize(report["functions"]) == count);
  for (const nlohmann::json& function : report["functions"])
    CHECK(function["original"]["instructions"] == 1 + std::stoi(function["name"].get<std::string>().substr(1)));
}

TEST_CASE("a changed job redoes only what changed") {
  const std::string job =
      "inputs = ['*.c']\ntargets = ['rv32im']\ncompilers = ['./cc']\ncommon_flags = '-Ifirst -Isecond'\nmeasure_only = "
      "true\n";
  const JobFolder folder(job);
  folder.write_program("cc", "exec riscv64-unknown-elf-gcc \"$@\"");
  folder.write("a.c", "#include <n.h>\nint a(void) { return N; }");
  folder.write("b.c", "int b(void) { return 1; }");
  const auto code_of_a = [&] { return entry_in(folder.report()["functions"], {{"name", "a"}})["original"]["code"][0]; };
  folder.write("second/n.h", "#define N 5");
  CHECK(folder.units_run() == 2);
  CHECK(folder.units_run() == 0);

  folder.write("second/n.h", "#define N 6");
  CHECK(folder.units_run() == 1);
  CHECK(code_of_a() == "li a0, 6");
  folder.write("second/n.h", "#define N 5");
  CHECK(folder.units_run() == 0);
  CHECK(code_of_a() == "li a0, 5");
  folder.write("first/n.h", "#define N 7");
  CHECK(folder.units_run() == 1);
  CHECK(code_of_a() == "li a0, 7");

  folder.write_program("cc", "exec riscv64-unknown-elf-gcc \"$@\" -O1");
  CHECK(folder.units_run() == 2);
  folder.write("job.toml", job + "flags = ['-O2', '-O0']");
  folder.units_run();
  folder.write("job.toml", job + "flags = ['-O2', '-O0', '-O1']");
  CHECK(folder.units_run() == 2);
  std::filesystem::remove(folder / "b.c");
  CHECK(folder.units_run() == 0);
  CHECK(folder.report()["functions"].size() == 3);
}

TEST_CASE("a result depends on the specs of its own target, and on the effort") {
  const JobFolder folder("inputs = ['f1.s']\ntargets = ['mine', 'rv32im']\nspecs = ['mine.toml']\neffort = 1");
  folder.write_assembly_files(2);
  const auto set_core = [&](std::string_view core) {
    folder.write("mine.toml", fmt::format("format = 1\n[target]\nextends = 'rv32im'\ncore = '{}'", core));
  };
  set_core("hazard3");
  CHECK(folder.units_run() == 2);
  set_core("ibex");
  CHECK(folder.units_run() == 1);
  CHECK(folder.units_run({"--effort", "2"}) == 2);
}

TEST_CASE("a unit that fails, hangs or crashes is recorded, and the rest go on") {
  const JobFolder folder(R"(
targets = ["rv32im"]
compilers = ["./cc"]
measure_only = true
[[group]]
inputs = ["good.c", "broken.c", "crash.c"]
[[group]]
inputs = ["hang.c"]
timeout = 0.5
)");
  folder.write_program("cc", R"(
case "$*" in *hang.c) exec sleep 600 ;; *crash.c) kill -ABRT $PPID; exit ;; esac
exec riscv64-unknown-elf-gcc "$@")");
  for (const char* const name : {"good.c", "crash.c", "hang.c"}) folder.write(name, "int f(void) { return 1; }");
  folder.write("broken.c", "#include \"late.h\"\n");
  CHECK(folder.units_run() == 4);
  const nlohmann::json report = folder.report();
  CHECK(entry_in(report["functions"], {{"name", "f"}})["input"] == "good.c");
  CHECK(has(entry_in(report["problems"], {{"input", "broken.c"}, {"kind", "failed"}})["message"].get<std::string>(),
            "late.h"));
  CHECK(has(entry_in(report["problems"], {{"input", "crash.c"}, {"kind", "crashed"}})["message"].get<std::string>(),
            "signal 6"));
  CHECK(entry_in(report["problems"], {{"input", "hang.c"}})["kind"] == "timed out");

  folder.write("late.h", "int g(void) { return 2; }");
  CHECK(folder.units_run() == 1);
  CHECK(folder.report()["functions"].size() == 2);
  CHECK(folder.units_run({"--retry"}) == 2);
}

TEST_CASE("a solver that crashes is recorded, and another whittle redoes the work") {
  const JobFolder folder("inputs = ['*.c']\ntargets = ['rv32im']\neffort = 30");
  folder.write("a.c",
               "unsigned one(unsigned a, unsigned b) { return (a * b & 1) > (a & 1) ? b : a; }\n"
               "unsigned two(unsigned a, unsigned b) { return a + (a / (b | 1) > a); }");
  folder.write_program("bin/whittle-solver", "kill -KILL $$");
  std::filesystem::copy_file(program_folder() / "whittle", folder / "bin/whittle");
  std::filesystem::create_symlink(source_path("isa-specs"), folder / "bin/isa-specs");
  std::ofstream(folder / "bin/whittle", std::ios::app) << "another build";
  Command command = folder.command();
  command[0] = folder / "bin/whittle";
  CHECK(run_program(command).status == 0);
  const nlohmann::json report = folder.report();
  CHECK(report["functions"].size() == 2);
  CHECK(has(entry_in(report["problems"], {{"kind", "warning"}})["message"].get<std::string>(), "the solver crashed"));

  std::filesystem::copy_file(folder / "job.db", folder / "old.db");
  CHECK(folder.units_run() == 1);
  CHECK(has(whittle({"report", folder / "job.db", "--against", folder / "old.db", "--format", "text"}).errors,
            "whittle's version differs"));
}

TEST_CASE("kill -9 at twenty moments loses no finished result") {
  constexpr int kFiles = 80;
  const JobFolder folder(kAssemblyJob);
  folder.write_assembly_files(kFiles);
  term::Random random(6);
  std::set<std::string> finished;
  for (int round = 0; round < 20; ++round) {
    {
      // The first kills fall while the store is being made.
      const size_t goal = finished.size() + (round < 3 ? 0 : random.below(3));
      const Isolated run(folder.command({"-j", "2"}), folder / "");
      while (!run.status() && finished.size() < goal) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        finished = finished_in(folder / "job.db");
      }
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(20'000)));
    }
    const std::set<std::string> kept = finished_in(folder / "job.db");
    CHECK(std::ranges::includes(kept, finished));
    finished = kept;
  }
  CHECK(finished.size() >= 10);
  CHECK(query(folder / "job.db", "PRAGMA integrity_check") == "ok");
  CHECK(folder.units_run() == kFiles - std::ssize(finished));
  check_complete(folder, kFiles);
}

TEST_CASE("a disk that fills up loses no finished result") {
  constexpr int kFiles = 40;
  const JobFolder folder(kAssemblyJob);
  folder.write_assembly_files(kFiles);
  Command limited = folder.command();
  limited.insert(limited.begin(), {"prlimit", "--fsize=65536"});
  const Finished stopped = run_program(limited);
  CHECK(stopped.status == 2);
  CHECK(has(stopped.errors, "job.db: "));
  const auto kept = std::ssize(finished_in(folder / "job.db"));
  CHECK((kept > 0 && kept < kFiles));
  CHECK(query(folder / "job.db", "PRAGMA integrity_check") == "ok");
  CHECK(folder.units_run() == kFiles - kept);
  check_complete(folder, kFiles);
}

TEST_CASE("writers of one store lose none of each other's results") {
  constexpr int kFiles = 20;
  const JobFolder folder("inputs = ['f?.s']\ntargets = ['rv32im']\nmeasure_only = true");
  folder.write_assembly_files(kFiles);
  Command other = folder.command();
  other[2] = folder.write("other.toml", "inputs = ['f1?.s']\ntargets = ['rv32im']\nmeasure_only = true");
  const std::array writers{Isolated(folder.command(), "/"), Isolated(other, "/"), Isolated(folder.command(), "/")};
  for (const Isolated& writer : writers) {
    while (!writer.status()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    INFO(writer.errors());
    CHECK(writer.status() == 0);
  }
  check_complete(folder, kFiles);
}

TEST_CASE("a store of a newer format is refused untouched by every command") {
  const JobFolder folder(kAssemblyJob);
  folder.write_assembly_files(1);
  folder.units_run();
  std::filesystem::copy_file(folder / "job.db", folder / "old.db");
  query(folder / "job.db", "PRAGMA user_version = 2");
  const std::string before = read_bytes(folder / "job.db");
  for (const Outcome& outcome : {folder.batch(), whittle({"report", folder / "job.db", "-o", folder / "page.html"}),
                                 whittle({"merge", folder / "job.db", "-o", folder / "new.db"}),
                                 whittle({"merge", folder / "old.db", "-o", folder / "job.db"})}) {
    CHECK(outcome.status == 2);
    CHECK(has(outcome.errors, "job.db: this store has format 2, which needs a newer whittle"));
  }
  CHECK(read_bytes(folder / "job.db") == before);
  CHECK(!std::filesystem::exists(folder / "new.db"));
}

TEST_CASE("merged shards give the report of the whole job") {
  const JobFolder folder("inputs = ['*.s', '*.c']\ntargets = ['rv32im']\neffort = 5");
  folder.write_assembly_files(4);
  folder.write("broken.c", "int f(");
  CHECK(folder.units_run({"-j", "1"}) == 5);
  CHECK(query(folder / "job.db",
              "SELECT target || ': ' || old_listing || ' / ' || new_listing FROM functions WHERE name = 'f2'") ==
        "rv32im: addi a0, a0, 1\naddi a0, a0, 1\nret / addi a0, a0, 2\nret");
  for (const std::string shard : {"1", "2", "3"})
    CHECK(folder.units_run({"--shard", shard + "/3", "--store", folder / (shard + ".db")}) == (shard == "3" ? 1 : 2));
  CHECK(
      has(whittle({"merge", folder / "3.db", folder / "1.db", "-o", folder / "all.db"}).errors, "a shard is missing"));
  CHECK(folder.report("all.db")["pending"].size() == 2);
  CHECK(whittle({"merge", folder / "2.db", folder / "all.db", "-o", folder / "all.db"}).errors.empty());
  CHECK(folder.report("all.db") == folder.report());
  for (const char* const wrong : {"0/3", "4/3", "1", "1/0", "a/b", ""})
    CHECK(folder.batch({"--shard", wrong}).status == 2);
}

// scripts/test-slurm does the same with the real thing.
TEST_CASE("a job for Slurm submits an array, and a merge that waits for it") {
  const JobFolder folder(std::string(kAssemblyJob) + "[slurm]\nshards = 3\noptions = '--partition=long'");
  folder.write_assembly_files(5);
  folder.write_program("bin/sbatch", R"(
tasks=1
while [ "${1#-}" != "$1" ]; do
  echo "$1" >>"$0.options"
  case $1 in --array=1-*) tasks=${1##*-} ;; esac
  shift
done
for task in $(seq "$tasks"); do SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=1 sh "$@" >&2 || exit; done
echo "4$tasks;cluster")");
  const std::string store = "it's $HOME; 100%.db";
  Command command = folder.command({"--slurm", "--store", folder / store});
  const char* const path = std::getenv("PATH");
  command.insert(command.begin(), {"env", fmt::format("PATH={}:{}", folder / "bin", path == nullptr ? "" : path)});
  const Finished submitted = run_program(command);
  INFO(submitted.errors);
  CHECK(has(submitted.output, "job array 43"));
  const std::string options = read_text(folder / "bin/sbatch.options");
  for (const char* const option : {"--dependency=afterany:43\n", "--partition=long\n", "100%%.%a-of-3.log\n"})
    CHECK(has(options, option));
  CHECK(finished_in(folder / store).size() == 5);
}

}  // namespace
}  // namespace whittle::test
