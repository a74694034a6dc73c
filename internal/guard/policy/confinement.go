package policy

// Confinement is a policy as the kernel can enforce it. Paths are absolute, and need not exist.
type Confinement struct {
	// Workspace is writable, with its Git directory, unless ReadOnly is set.
	Workspace string
	ReadOnly  bool
	// Writable lists further folders or files that commands may change.
	Writable []string
	// Hidden lists what commands may not read, and Visible the read-only exceptions inside those.
	Hidden, Visible []string
	// HiddenGlobs holds doublestar patterns, relative to Workspace, whose matches at the start are hidden too.
	HiddenGlobs []string
	// Protected lists what commands may not create, change or remove, even where all else is writable.
	Protected []string
	// ProtectedGlobs is like Protected, for doublestar patterns relative to Workspace.
	ProtectedGlobs []string
	// Hosts lists the HOST[:PORT] patterns that commands may reach, and the word "packages".
	Hosts []string
}

// Widening is what one command is given beyond the [Confinement].
type Widening struct {
	Hosts    []string
	Writable []string
	// Outside says that the command cannot work in the sandbox, and runs without it.
	Outside bool
}
