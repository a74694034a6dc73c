package look

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Fit clips, in place, the rows that a terminal is too narrow for even when they are folded.
func (t *Theme) Fit(rows []string, width int) []string {
	for i, row := range rows {
		rows[i] = t.Clip(row, width)
	}
	return rows
}

// Facts joins the facts that are not empty into one row.
func (t *Theme) Facts(facts ...string) (row string) {
	for _, fact := range facts {
		if row != "" && fact != "" {
			row += t.Faint.Paint(" " + t.Sep + " ")
		}
		row += fact
	}
	return row
}

// Amount writes a count in about three digits: 950, 1.2k, 48k, 1.5M.
func Amount(n int) string {
	scaled, unit := float64(n)/1e3, "k"
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case scaled >= 999.5:
		scaled, unit = scaled/1e3, "M"
	}
	if scaled >= 10 {
		return fmt.Sprintf("%.0f%s", scaled, unit)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", scaled), ".0") + unit
}

// Duration writes a time as exactly as a person cares to know it: 0.4s, 12s, 3m 05s, 1h 20m.
func Duration(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case seconds < 10:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + "s"
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh %02dm", seconds/3600, seconds/60%60)
	}
}

// Dollars writes a cost in cents, unless that would make it look free.
func Dollars(amount float64) string {
	if 0 < amount && amount < 0.01 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}
