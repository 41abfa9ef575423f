package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/beneath/beneath/internal/lazy"
)

// firstWithoutBatches is the version of the protocol that dropped JSON-RPC's batches.
const firstWithoutBatches = "2025-06-18"

const (
	maxBatch   = 1000     // messages in one
	maxBatched = 64 << 20 // bytes of answers in all
)

// A stdio is the transport: one message on each line. The SDK's own ends at a malformed
// line, drops the answers under way when its input ends, and answers cancelled requests.
type stdio struct {
	in  io.ReadCloser
	out *outbox

	messages chan jsonrpc.Message // closed once the input has ended and all is answered
	ended    error                // why; set before that
	closed   chan struct{}
	close    func() error

	turn       chan struct{}       // holds a value while a line is being written
	batched    *semaphore.Weighted // bytes of the answers that wait for the rest of their batch
	unanswered sync.WaitGroup

	mu      sync.Mutex
	calls   map[jsonrpc.ID]*call
	version string
}

// A call is a request that has not been answered yet. The zero value stands for anything
// else that gets a line of output.
type call struct {
	id        jsonrpc.ID
	method    string
	batch     *batch // or nil
	cancelled chan struct{}
	cancel    func()
}

// A batch gathers the answers to one line of several requests.
type batch struct {
	answers [][]byte
	waiting int
	size    atomic.Int64
}

func newStdio(in io.ReadCloser, out *outbox) *stdio {
	s := &stdio{
		in: in, out: out, messages: make(chan jsonrpc.Message), closed: make(chan struct{}),
		turn: make(chan struct{}, 1), batched: semaphore.NewWeighted(maxBatched), calls: map[jsonrpc.ID]*call{},
	}
	s.close = sync.OnceValue(func() error {
		close(s.closed)
		return in.Close()
	})
	return s
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		s.ended = s.readLines()
		s.unanswered.Wait()
		close(s.messages)
	}()
	return s, nil
}

func (*stdio) SessionID() string { return "" }

func (s *stdio) Close() error { return s.close() }

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-s.messages:
		if !ok {
			return nil, s.ended
		}
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) readLines() error {
	in := bufio.NewReader(s.in)
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= mcp.DefaultMaxLineLength { // the rest of a longer one is dropped
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if failed := s.takeLine(line); failed != nil {
			return failed
		}
		if line = nil; err != nil {
			return err
		}
	}
}

// takeLine hands a line's messages to the SDK, and answers by itself what is no message.
func (s *stdio) takeLine(line []byte) error {
	if len(line) > mcp.DefaultMaxLineLength {
		return s.send(failure(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the line is longer than %d bytes", mcp.DefaultMaxLineLength)), new(call))
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	switch {
	case len(line) == 0:
		return nil
	case !json.Valid(line):
		return s.send(failure(nil, jsonrpc.CodeParseError, "the line is not JSON"), new(call))
	case line[0] != '[':
		return s.take(line, nil)
	}
	var items []json.RawMessage
	_ = json.Unmarshal(line, &items) // it is a valid array
	s.mu.Lock()
	version := s.version
	s.mu.Unlock()
	if len(items) == 0 || len(items) > maxBatch || version >= firstWithoutBatches {
		return s.send(failure(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages, and needs a version before %s", maxBatch, firstWithoutBatches)), new(call))
	}
	b := &batch{waiting: len(items)}
	for _, item := range items {
		if err := s.take(item, b); err != nil {
			return err
		}
	}
	return nil
}

func (s *stdio) take(raw []byte, b *batch) error {
	message, id, ok := decode(raw)
	if !ok {
		return s.answer(failure(id, jsonrpc.CodeInvalidRequest, "this is no JSON-RPC 2.0 message, or its id is neither text nor an integer"), &call{batch: b})
	}
	var err error
	request, _ := message.(*jsonrpc.Request)
	switch {
	case request == nil: // an answer, and the server asks nothing
		return s.answer(nil, &call{batch: b})
	case !request.IsCall():
		if err = s.answer(nil, &call{batch: b}); request.Method == "notifications/cancelled" && !s.cancel(request.Params) {
			return err
		}
	case !s.expect(request, b):
		return s.answer(failure(nil, jsonrpc.CodeInvalidRequest, "that id is already in use"), &call{batch: b})
	}
	select {
	case s.messages <- message:
		return err
	case <-s.closed:
		return io.EOF
	}
}

// decode reads one message. It returns the id as written, if that is a string or a number.
func decode(raw []byte) (_ jsonrpc.Message, id json.RawMessage, ok bool) {
	var written struct{ ID json.RawMessage }
	if json.Unmarshal(raw, &written) == nil && len(written.ID) > 0 && !bytes.ContainsAny(written.ID[:1], "{[tfn") {
		id = written.ID
	}
	message, err := jsonrpc.DecodeMessage(raw)
	switch m := message.(type) {
	case *jsonrpc.Response:
		ok = m.Result != nil || m.Error != nil
	case *jsonrpc.Request: // the SDK would round a number, and answer under another id
		number, isNumber := m.ID.Raw().(int64)
		ok = !isNumber || strconv.FormatInt(number, 10) == strings.TrimSuffix(string(id), ".0")
	}
	return message, id, ok && err == nil
}

// expect records a request, unless another with its id is still unanswered.
func (s *stdio) expect(request *jsonrpc.Request, b *batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[request.ID] != nil {
		return false
	}
	c := &call{id: request.ID, method: request.Method, batch: b, cancelled: make(chan struct{})}
	c.cancel = sync.OnceFunc(func() { close(c.cancelled) })
	s.calls[request.ID] = c
	s.unanswered.Add(1)
	return true
}

// cancel marks the request that a notification names, and reports whether there is one.
func (s *stdio) cancel(params json.RawMessage) bool {
	var named mcp.CancelledParams
	_ = json.Unmarshal(params, &named) // then it names none
	id, _ := jsonrpc.MakeID(named.RequestID)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.calls[id]
	if c == nil || c.method == "initialize" { // which the protocol does not let a client cancel
		return false
	}
	c.cancel()
	return true
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return s.send(encoded, new(call))
	}
	s.mu.Lock()
	c := s.calls[response.ID]
	if c == nil { // the SDK answers only what take has given it
		s.mu.Unlock()
		return fmt.Errorf("an answer to the unknown request %v", response.ID.Raw())
	}
	if c.method == "initialize" && response.Error == nil {
		var agreed struct{ ProtocolVersion string }
		_ = json.Unmarshal(response.Result, &agreed) // the SDK has just encoded it
		s.version = agreed.ProtocolVersion
	}
	s.mu.Unlock()
	defer s.unanswered.Done()
	return s.answer(encoded, c)
}

// answer sends what is due for one message, which may be nil.
func (s *stdio) answer(encoded []byte, c *call) error {
	if c.batch == nil {
		return s.send(encoded, c)
	}
	if !s.retire(c) {
		s.out.discard(encoded)
		encoded = nil
	}
	// These answers cannot wait for room, since none is sent before the last.
	if size := int64(s.out.weigh(encoded)); s.batched.TryAcquire(size) {
		c.batch.size.Add(size)
	} else if encoded != nil {
		s.out.discard(encoded)
		id, _ := json.Marshal(c.id.Raw()) // a string, a number or nil
		encoded = failure(id, jsonrpc.CodeInternalError, "the answer is too large for a batch; ask for it by itself")
	}
	s.mu.Lock()
	if encoded != nil {
		c.batch.answers = append(c.batch.answers, encoded)
	}
	c.batch.waiting--
	whole := c.batch.waiting == 0 && len(c.batch.answers) > 0
	s.mu.Unlock()
	if !whole {
		return nil
	}
	defer s.batched.Release(c.batch.size.Load())
	return s.send(fmt.Appendf(nil, "[%s]", bytes.Join(c.batch.answers, []byte(","))), new(call))
}

// retire frees the id of c, and reports whether its answer is still wanted.
func (s *stdio) retire(c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, c.id)
	select {
	case <-c.cancelled:
		return false
	default:
		return true
	}
}

// send writes one line, unless c is cancelled before its turn has come.
func (s *stdio) send(encoded []byte, c *call) error {
	if encoded == nil {
		return nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-c.cancelled:
	}
	if !s.retire(c) {
		s.out.discard(encoded)
		return nil
	}
	_, err := s.out.Write(append(encoded, '\n'))
	return err
}

// requestID matches what the protocol takes for an id: text or an integer.
var requestID = lazy.Regexp(`^("|-?\d+$)`)

// failure encodes an error. It has no id if the request's is unknown, or is none that the protocol allows.
func failure(id json.RawMessage, code int64, message string) []byte {
	if !requestID().Match(id) {
		id = nil
	}
	encoded, _ := json.Marshal(struct { // id is valid JSON or nil
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id,omitempty"`
		Error   jsonrpc.Error   `json:"error"`
	}{"2.0", id, jsonrpc.Error{Code: code, Message: message}})
	return encoded
}
