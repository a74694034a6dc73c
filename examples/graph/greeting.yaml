# belay graph run greeting.yaml --promote
id: greeting
goal: Add a small greeting script, with a test and a README.
tasks:
  - id: script
    kind: changeset
    requirements: Write greet.sh, which prints "Hello, NAME!" for its one argument.
    checks:
      - command: test "$(sh greet.sh Ada)" = "Hello, Ada!"
    judgment:
      criterion: Any name is printed as it was given, even one with spaces or a leading dash.
  - id: readme
    kind: changeset
    requirements: Add a section on `sh greet.sh NAME` to README.md.
    checks:
      - {command: grep, args: [-q, greet.sh, README.md]}
  - id: test
    kind: changeset
    dependsOn: [script]
    requirements: Write greet_test.sh, which exits 0 only if greet.sh is right.
    checks:
      - {command: sh, args: [greet_test.sh]}
finalChecks:
  - {command: sh, args: [greet_test.sh]}
finalJudgment:
  criterion: The README says what the script really does.
