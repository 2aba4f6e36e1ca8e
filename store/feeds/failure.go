package feeds

// A Cause is the kind of a failed fetch. The values are stored and shown.
type Cause string

// The causes of a failed fetch.
const (
	CauseRefused     Cause = "refused"      // the address guard said no
	CauseUnreachable Cause = "unreachable"  // DNS, connection or TLS
	CauseTimeout     Cause = "timeout"      // no answer, or a stalled one
	CauseStatus      Cause = "status"       // any other error status
	CauseNotFound    Cause = "not-found"    // 404
	CauseGone        Cause = "gone"         // 410
	CauseRateLimited Cause = "rate-limited" // the host asked us to wait
	CauseRedirect    Cause = "redirect"     // a loop, too many, or an unusable target
	CauseTooLarge    Cause = "too-large"    // past a limit on size, depth or entries
	CauseBroken      Cause = "broken"       // the transfer or its coding was damaged
	CauseNotFeed     Cause = "not-a-feed"
	CauseLoop        Cause = "loop" // the address leads to this feedweir
)

// A Failure says why a fetch gave no document.
type Failure struct {
	Cause Cause `cbor:"cause"`
	// Message is one plain line that holds no secret, fit for readers and logs.
	Message string `cbor:"message"`
	Status  int    `cbor:"status,omitempty"` // the publisher's, if it answered
	// Certificate is the one that was refused, for the operator to trust or not.
	Certificate Certificate `cbor:"certificate,omitzero"`
}

func (f *Failure) Error() string { return f.Message }
