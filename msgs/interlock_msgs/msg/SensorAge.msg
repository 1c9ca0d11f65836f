string name
string topic
float64 captured
float64 max_age
string problem
