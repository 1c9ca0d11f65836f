string name
float64 until
