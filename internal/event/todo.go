package event

// The states of a todo item.
const (
	TodoPending    = "pending"
	TodoInProgress = "in_progress"
	TodoCompleted  = "completed"
)

// TodoItem is one step of the model's plan.
type TodoItem struct {
	Content string `json:"content"`
	Status  string `json:"status" enum:"pending,in_progress,completed"`
}

// TodoCounts sums up a todo list.
type TodoCounts struct {
	Total int `json:"total"`
	Done  int `json:"done"`
}

// Todo carries the whole list after each change.
type Todo struct {
	Header
	TodoCounts
	ActiveIndex int        `json:"activeIndex" jsonschema:"the first item in progress, or -1"`
	Items       []TodoItem `json:"items"`
}

// NewTodo returns the event for a list of items.
func NewTodo(items []TodoItem) *Todo {
	t := &Todo{TodoCounts: TodoCounts{Total: len(items)}, ActiveIndex: -1, Items: items}
	for i, item := range items {
		switch {
		case item.Status == TodoCompleted:
			t.Done++
		case item.Status == TodoInProgress && t.ActiveIndex < 0:
			t.ActiveIndex = i
		}
	}
	return t
}
