// Package cache keeps work from being done twice: a Map within one operation, and a Stamp
// from one to the next.
package cache

import "sync"

// A Map remembers one outcome for each key. The zero value is empty. It is safe
// for concurrent use.
type Map[K comparable, V any] struct {
	mu       sync.Mutex
	outcomes map[K]*outcome[V]
}

type outcome[V any] struct {
	once  sync.Once
	value V
	err   error
}

// Do returns what work gave for key, and calls it only the first time.
func (m *Map[K, V]) Do(key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	o := m.outcomes[key]
	if o == nil {
		if m.outcomes == nil {
			m.outcomes = map[K]*outcome[V]{}
		}
		o = new(outcome[V])
		m.outcomes[key] = o
	}
	m.mu.Unlock()
	o.once.Do(func() { o.value, o.err = work() })
	return o.value, o.err
}

// SizeLike gives an empty m room for as many keys as last has. A map that grows does so under
// the lock, and all workers wait. last may be nil, and all its work must have ended.
func (m *Map[K, V]) SizeLike(last *Map[K, V]) {
	if last != nil {
		m.outcomes = make(map[K]*outcome[V], len(last.outcomes))
	}
}

// Peek returns the value for key, or the zero value if its work failed or was never
// done. m may be nil, and all its work must have ended.
func (m *Map[K, V]) Peek(key K) (value V) {
	if m != nil {
		if o := m.outcomes[key]; o != nil && o.err == nil {
			return o.value
		}
	}
	return value
}
