package report

import (
	"os"
	"time"
)

func ExampleTable() {
	table := NewTable("Title", "Method.", "rate", "p99", "size")
	times := []time.Duration{3 * time.Second, 25 * time.Microsecond, 1500 * time.Microsecond}
	table.Add(Spread([]float64{1234567, 999, 41000.4}, Count), Time(Quantile(times, 0.99)), Bytes(1536))
	table.Add(Ratio(1), Spread(times, Time), Bytes(300<<20))
	table.Print(os.Stdout)
	// Output:
	// ### Title
	//
	// Method.
	//
	// | rate                   | p99                      | size     |
	// | ---------------------- | ------------------------ | -------- |
	// | 41,000 (999–1,234,567) | 3.00 s                   | 1.50 KiB |
	// | 1.00                   | 1.50 ms (25.0 µs–3.00 s) | 300 MiB  |
}
