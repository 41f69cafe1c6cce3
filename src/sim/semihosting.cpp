#include "sim/semihosting.hpp"

#include <istream>
#include <numeric>
#include <ostream>

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"

namespace whittle::sim {
namespace {

enum HostOperation : uint8_t {
  kOpen = 0x01,
  kClose = 0x02,
  kWriteCharacter = 0x03,
  kWriteString = 0x04,
  kWrite = 0x05,
  kRead = 0x06,
  kReadCharacter = 0x07,
  kIsError = 0x08,
  kIsTerminal = 0x09,
  kSeek = 0x0a,
  kLength = 0x0c,
  kClock = 0x10,
  kTime = 0x11,
  kErrorNumber = 0x13,
  kCommandLine = 0x15,
  kHeapInfo = 0x16,
  kExit = 0x18,
  kExitWithStatus = 0x20,
};
enum HostFile : uint8_t { kInputFile = 1, kOutputFile, kErrorFile, kFeaturesFile };

constexpr Bits kFailed = ~Bits{0};
constexpr Bits kApplicationExit = 0x20026;
/// It has `kExitWithStatus`, and a stream for errors.
constexpr std::string_view kFeatures = "SHFB\x03";

}  // namespace

bool Semihosting::is_request(const Outcome& outcome) const {
  const isa::SystemCalls::Semihosting& host = target_.system.semihosting;
  const isa::Instruction& call = outcome.last->instruction;
  const auto stands_at = [&](const std::optional<isa::Instruction>& wanted, Bits address) {
    return !wanted || isa::encode(*wanted, address) == machine_.memory().load(address, wanted->bytes());
  };
  const auto is_call = [&](const std::string& text) {
    return isa::parse(*call.form->isa, text).instructions == std::vector{call};
  };
  return std::ranges::any_of(host.instructions, is_call) &&
         stands_at(host.before, outcome.address - (host.before ? host.before->bytes() : 0)) &&
         stands_at(host.after, outcome.address + call.bytes());
}

Bits Semihosting::parameter() const {
  return machine_.get_defined(target_.abi.arguments.at(1), "the parameter of a semihosting request");
}

Bits Semihosting::field(unsigned index) const {
  const unsigned word = target_.isa->word / 8;
  return machine_.memory().load_defined(parameter() + (Bits{index} * word), word, "a semihosting request");
}

bool Semihosting::serve(Outcome& outcome) {
  const Reg first = target_.abi.arguments.at(0);
  const Bits operation = machine_.get_defined(first, "the operation of a semihosting request");
  if (operation != kExit && operation != kExitWithStatus) {
    machine_.set(first, answer(operation));
    return true;
  }
  const Bits reason = operation == kExit ? parameter() : field(0);
  outcome.stop = Stop::Exited;
  outcome.code = reason != kApplicationExit ? 1 : 0;
  if (operation == kExitWithStatus && reason == kApplicationExit) outcome.code = field(1);
  return false;
}

Bits Semihosting::answer(Bits operation) {
  constexpr Bits kNoSuchFile = 2;
  const unsigned word = target_.isa->word / 8;
  Memory& memory = machine_.memory();
  switch (operation) {
    case kOpen: return open();
    case kWriteCharacter: console_.print(console_.bytes_at(parameter(), 1)); return 0;
    case kWriteString: console_.print(console_.string_at(parameter())); return 0;
    case kWrite: return write();
    case kRead: return read();
    case kReadCharacter: return static_cast<Bits>(console_.input().get());
    case kIsError: return field(0) >= term::sign_bit(8 * word) ? 1 : 0;
    case kIsTerminal: return field(0) == kFeaturesFile ? 0 : 1;
    case kSeek: features_read_ = field(1); return field(0) == kFeaturesFile ? 0 : kFailed;
    case kLength: return field(0) == kFeaturesFile ? kFeatures.size() : 0;
    case kErrorNumber: return kNoSuchFile;
    case kCommandLine:
      memory.store(field(0), 1, 0);
      memory.store(parameter() + word, word, 0);
      return 0;
    case kHeapInfo: {
      const Bits top = machine_.stack_start();
      const Bits middle = std::midpoint(heap_, top) & -Bits{target_.abi.stack_alignment};
      for (Bits at = field(0); const Bits bound : {heap_, middle, top, middle})
        memory.store(std::exchange(at, at + word), word, bound);
      return 0;
    }
    // Time stands still, so that each run is the same.
    case kClock:
    case kTime:
    case kClose: return 0;
    default: return kFailed;
  }
}

Bits Semihosting::open() {
  constexpr Bits kModesEach = 4;  // For reading, for writing and for appending.
  const std::string name = console_.bytes_at(field(0), field(2));
  features_read_ = 0;
  if (name == ":semihosting-features") return kFeaturesFile;
  return name == ":tt" && field(1) < 3 * kModesEach ? kInputFile + (field(1) / kModesEach) : kFailed;
}

/// Like `read`, it gives the number of bytes that it did not transfer.
Bits Semihosting::write() {
  if (field(0) != kOutputFile && field(0) != kErrorFile) return field(2);
  const std::string bytes = console_.bytes_at(field(1), field(2));
  if (field(0) == kOutputFile) console_.print(bytes);
  if (field(0) == kErrorFile) console_.errors() << bytes;
  return 0;
}

Bits Semihosting::read() {
  const Bits room = field(2);
  std::string bytes;
  if (field(0) == kFeaturesFile) {
    bytes = kFeatures.substr(std::min(features_read_, kFeatures.size()), room);
    features_read_ += bytes.size();
  }
  for (char next = 0; field(0) == kInputFile && bytes.size() < room && next != '\n' && console_.input().get(next);)
    bytes += next;
  for (size_t i = 0; i < bytes.size(); ++i) machine_.memory().store(field(1) + i, 1, static_cast<uint8_t>(bytes[i]));
  return room - bytes.size();
}

}  // namespace whittle::sim
