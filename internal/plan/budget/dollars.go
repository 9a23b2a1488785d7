package budget

import (
	"math"
	"strconv"
	"strings"
)

// Round drops the noise that summing leaves in an amount.
func Round(dollars float64) float64 { return math.Round(dollars*1e9) / 1e9 }

// Dollars formats an amount, with four decimals where two would hide it.
func Dollars(v float64) string {
	s := strconv.FormatFloat(v, 'f', 4, 64)
	if v >= 1 || strings.HasSuffix(s, "00") {
		s = strconv.FormatFloat(v, 'f', 2, 64)
	}
	return "$" + s
}
