package report

import (
	"fmt"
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

func ExampleInterval() {
	var samples []float64
	for n := 1; n <= 21; n++ {
		samples = append(samples, float64(n))
	}
	fmt.Println(Interval(samples[:1], Count), Interval(samples[:8], Count), Interval(samples[:9], Count), Interval(samples, Count))
	// Output: 1 4 (1–8) 5 (2–8) 11 (6–16)
}
