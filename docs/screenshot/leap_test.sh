. ./leap.sh
is_leap 1900 && echo "FAIL: 1900 is not a leap year" && exit 1
is_leap 2000 && is_leap 2024 && ! is_leap 2023
