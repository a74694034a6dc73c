# is_leap YEAR succeeds if YEAR is a leap year.
is_leap() {
	[ $(($1 % 4)) -eq 0 ]
}
