package resident

// Peak returns 0, which stands for "not measured".
func Peak() (int64, error) { return 0, nil }
