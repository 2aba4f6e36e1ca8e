package schedule

// Auto sees a day as slots of a quarter of an hour.
const (
	slot        = 15 * minute
	slotsPerDay = day / slot
)

// profile holds a number for each slot of a day.
type profile [slotsPerDay]float64

// cumulative returns, for each k, the sum of the first k slots.
func (p *profile) cumulative() (sums [slotsPerDay + 1]float64) {
	for k, x := range p {
		sums[k+1] = sums[k] + x
	}
	return sums
}

// blur spreads each slot both ways round the clock, keeping the given share
// from one slot to the next. The sum stays about the same.
func (p *profile) blur(keep float64) (blurred profile) {
	const runUp = slotsPerDay / 3 // from further off, too little arrives to matter
	var forward, backward float64
	for k := slotsPerDay - runUp; k < slotsPerDay; k++ {
		forward = forward*keep + p[k]
		backward = backward*keep + p[slotsPerDay-1-k]
	}
	scale := ownShare(keep)
	for k := range slotsPerDay {
		mirror := slotsPerDay - 1 - k
		forward = forward*keep + p[k]
		backward *= keep
		blurred[k] += forward * scale
		blurred[mirror] += backward * scale
		backward += p[mirror]
	}
	return blurred
}

// ownShare is how much of a slot blur leaves in place.
func ownShare(keep float64) float64 { return (1 - keep) / (1 + keep) }
