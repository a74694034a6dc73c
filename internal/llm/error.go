package llm

import (
	"fmt"
	"time"
)

// Failure classifies an [Error]. The values appear in events as error codes.
type Failure string

// The ways in which a request fails.
const (
	FailAuth       Failure = "auth"
	FailQuota      Failure = "quota"
	FailRateLimit  Failure = "rate_limit"
	FailOverloaded Failure = "overloaded"
	FailServer     Failure = "server"
	FailOverflow   Failure = "context_overflow"
	FailSignature  Failure = "thinking_signature" // replayed thinking was refused
	FailRequest    Failure = "invalid_request"
	FailNetwork    Failure = "network"
	FailCut        Failure = "stream_cut"
	FailIdle       Failure = "idle_timeout"
)

// Error is a failed attempt at a request.
type Error struct {
	Kind    Failure
	Status  int    // the HTTP status, or 0 if the failure came before or after it
	Message string // clean and bounded, and free of the key
	// Retryable says that the same request may succeed later: after RetryAfter, if that is set.
	Retryable  bool
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}
