package walk

import (
	"iter"
	"runtime"
)

// Parallel yields f of each value of in, in order, while it works on the next few at once. No call
// of f outlives the loop over it.
func Parallel[T, R any](in iter.Seq[T], f func(T) R) iter.Seq[R] {
	return func(yield func(R) bool) {
		// A queue of promises, oldest first. Only this goroutine uses it.
		pending := make(chan chan R, min(4*runtime.GOMAXPROCS(0), 32))
		defer func() {
			for len(pending) > 0 {
				<-<-pending
			}
		}()
		for v := range in {
			if len(pending) == cap(pending) && !yield(<-<-pending) {
				return
			}
			result := make(chan R, 1)
			pending <- result
			go func() { result <- f(v) }()
		}
		for len(pending) > 0 {
			if !yield(<-<-pending) {
				return
			}
		}
	}
}
