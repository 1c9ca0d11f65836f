string quantity
string result
float64 value
float64 limit
string unit
string message
string model
string calibration
