package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"
)

const (
	maxInFlight = 128 << 20 // bytes of files that have been read and not yet sent
	maxRequests = 32        // at work at once, each with a few descriptors
	maxInline   = 64 << 10  // a file that is simply put in its answer
)

// An outbox bounds the memory of the answers that are under way.
//
// The SDK encodes an answer whole and copies it several times, which takes ten
// times a file's size. So a large file stays out of it: the answer holds a ticket,
// and Write streams the file in the ticket's place.
type outbox struct {
	requests, bytes *semaphore.Weighted
	out             io.Writer

	prefix  []byte // of each ticket; random, so that no file can hold one
	mu      sync.Mutex
	issued  int
	pending map[string]pendingFile // by ticket
}

// A pendingFile is a file that waits to be sent.
type pendingFile struct {
	size  int
	write func(io.Writer) error
}

// A ticket is its prefix and a number. Its length is a multiple of four and it
// holds only letters and digits, so it is also the base64 of some blob.
const (
	prefixLength = 24
	ticketLength = prefixLength + 16
)

func newOutbox(out io.Writer) *outbox {
	return &outbox{
		requests: semaphore.NewWeighted(maxRequests), bytes: semaphore.NewWeighted(maxInFlight), out: out,
		prefix: []byte(rand.Text()[:prefixLength]), pending: map[string]pendingFile{},
	}
}

// A reservation is the memory that one request holds.
type reservation struct {
	ctx   context.Context
	bytes *semaphore.Weighted
	held  int64
}

// reserve waits until a file of this size may be read. A request keeps one file at
// a time, and gives back the last one first, so no two can wait for each other.
func (r *reservation) reserve(size int64) error {
	r.bytes.Release(r.held)
	size, r.held = min(size, maxInFlight), 0
	if err := r.bytes.Acquire(r.ctx, size); err != nil {
		return err
	}
	r.held = size
	return nil
}

// release frees the memory once the SDK ends the request's context, which it does when the
// answer has been written.
func (r *reservation) release() {
	context.AfterFunc(r.ctx, func() { r.bytes.Release(r.held) })
}

func (o *outbox) issue(size int, write func(io.Writer) error) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.issued++
	ticket := fmt.Sprintf("%s%0*d", o.prefix, ticketLength-prefixLength, o.issued)
	o.pending[ticket] = pendingFile{size, write}
	return ticket
}

// text returns what stands for the UTF-8 data in an answer.
func (o *outbox) text(data []byte) string {
	if len(data) <= maxInline {
		return string(data)
	}
	return o.issue(len(data), func(w io.Writer) error {
		for rest := data; len(rest) > 0; {
			n := min(len(rest), maxInline)
			for back := 1; back < utf8.UTFMax && n < len(rest) && !utf8.RuneStart(rest[n]); back++ {
				n--
			}
			quoted, _ := json.Marshal(string(rest[:n])) // a string cannot fail
			if _, err := w.Write(quoted[1 : len(quoted)-1]); err != nil {
				return err
			}
			rest = rest[n:]
		}
		return nil
	})
}

// blob returns what stands for data in an answer. It is never nil.
func (o *outbox) blob(data []byte) []byte {
	if len(data) <= maxInline {
		return append([]byte{}, data...)
	}
	blob, _ := base64.StdEncoding.DecodeString(o.issue(len(data), func(w io.Writer) error { // a ticket always decodes
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		if _, err := encoder.Write(data); err != nil {
			return err
		}
		return encoder.Close()
	}))
	return blob
}

// redeem returns the writer of a ticket's file, once.
func (o *outbox) redeem(ticket []byte) func(io.Writer) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	write := o.pending[string(ticket)].write
	delete(o.pending, string(ticket))
	return write
}

// Write sends one whole message, with each ticket replaced by its file.
func (o *outbox) Write(message []byte) (int, error) {
	if !bytes.Contains(message, o.prefix) {
		return o.out.Write(message)
	}
	w, rest := bufio.NewWriterSize(o.out, maxInline), message
	for {
		i := bytes.Index(rest, o.prefix)
		if i < 0 {
			break
		}
		end := min(i+ticketLength, len(rest))
		write := o.redeem(rest[i:end])
		if write == nil {
			return 0, fmt.Errorf("an answer holds the unknown ticket %s", rest[i:end])
		}
		_, _ = w.Write(rest[:i]) // the buffer keeps any error for its next call
		if err := write(w); err != nil {
			return 0, err
		}
		rest = rest[end:]
	}
	_, _ = w.Write(rest)
	return len(message), w.Flush()
}

// tickets yields those in a message.
func (o *outbox) tickets(message []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := bytes.Index(message, o.prefix); i >= 0; i = bytes.Index(message, o.prefix) {
			end := min(i+ticketLength, len(message))
			if !yield(message[i:end]) {
				return
			}
			message = message[end:]
		}
	}
}

// weigh returns the memory that a message takes until it is sent.
func (o *outbox) weigh(message []byte) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := len(message)
	for ticket := range o.tickets(message) {
		size += o.pending[string(ticket)].size
	}
	return size
}

// discard lets go of the files of a message that will not be sent.
func (o *outbox) discard(message []byte) {
	for ticket := range o.tickets(message) {
		o.redeem(ticket)
	}
}
