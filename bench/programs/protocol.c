/* A serial link: frames with byte stuffing and a checksum pass through a ring buffer to a state machine. */
#include "check.h"

enum { kFlag = 0x7e, kEscape = 0x7d };
enum State { kIdle, kAddress, kCommand, kLength, kPayload, kChecksum };
enum Command { kPing, kWrite, kSetBits, kClearBits, kAdd, kReset, kCommands };

typedef struct {
  uint8_t state, is_escaped, command, length, filled, sum, is_ours;
  uint8_t payload[16];
  uint16_t accepted, rejected;
} Receiver;

static struct {
  uint8_t bytes[64];
  volatile uint8_t head, tail;
} ring;
static uint16_t registers[8];

void ring_put(uint8_t byte) {
  ring.bytes[ring.head] = byte;
  ring.head = (ring.head + 1) % sizeof ring.bytes;
}

int ring_get(void) {
  if (ring.head == ring.tail) return -1;
  const uint8_t byte = ring.bytes[ring.tail];
  ring.tail = (ring.tail + 1) % sizeof ring.bytes;
  return byte;
}

void send_frame(const uint8_t *body, uint8_t length, uint8_t damage) {
  uint8_t sum = damage;
  ring_put(kFlag);
  for (uint8_t i = 0; i <= length; ++i) {
    uint8_t byte = i < length ? body[i] : -sum;
    sum += byte;
    if (byte == kFlag || byte == kEscape) ring_put(kEscape), byte ^= 0x20;
    ring_put(byte);
  }
}

void execute(const Receiver *r) {
  for (uint8_t i = 0; i + 3 <= r->length; i += 3) {
    uint16_t *const target = &registers[r->payload[i] & 7];
    const uint16_t value = r->payload[i + 1] << 8 | r->payload[i + 2];
    switch (r->command) {
      case kPing: return;
      case kWrite: *target = value; break;
      case kSetBits: *target |= value; break;
      case kClearBits: *target &= ~value; break;
      case kAdd: *target = *target + value > 0xffff ? 0xffff : *target + value; break;
      case kReset: *target = 0; break;
    }
  }
}

void receive(Receiver *r, uint8_t byte) {
  if (byte == kFlag) {
    r->state = kAddress, r->sum = r->filled = r->is_escaped = 0;
    return;
  }
  if (byte == kEscape) {
    r->is_escaped = 1;
    return;
  }
  if (r->is_escaped) byte ^= 0x20, r->is_escaped = 0;
  r->sum += byte;
  switch (r->state) {
    case kIdle: break;
    case kAddress: r->is_ours = byte == 0x11 || byte == 0xff, r->state = kCommand; break;
    case kCommand: r->command = byte, r->state = byte < kCommands ? kLength : kIdle; break;
    case kLength: r->length = byte, r->state = byte > sizeof r->payload ? kIdle : byte ? kPayload : kChecksum; break;
    case kPayload:
      r->payload[r->filled++] = byte;
      if (r->filled == r->length) r->state = kChecksum;
      break;
    case kChecksum:
      if (r->sum != 0) ++r->rejected;
      else if (r->is_ours) ++r->accepted, execute(r);
      r->state = kIdle;
      break;
  }
}

int main(void) {
  static Receiver receiver;
  uint32_t seed = 4, digest = 0;
  unsigned good = 0, bad = 0;
  for (int frame = 0; frame < 180; ++frame) {
    const uint32_t bits = next_random(&seed);
    uint8_t body[19];
    body[0] = bits & 7 ? 0x11 : 0x12, body[1] = (bits >> 3 & 31) * kCommands >> 5, body[2] = bits >> 8 & 15;
    for (uint8_t i = 0; i < body[2]; ++i) body[3 + i] = next_random(&seed) & 0x7f;
    const int is_damaged = (bits >> 12 & 15) == 0;
    bad += is_damaged, good += !is_damaged && body[0] == 0x11;
    send_frame(body, 3 + body[2], is_damaged);
    for (int byte; (byte = ring_get()) >= 0;) receive(&receiver, byte);
    digest = mix(digest, registers[frame & 7]);
  }
  CHECK(receiver.accepted == good);
  CHECK(receiver.rejected == bad);
  show("registers", digest);
  return failures;
}
