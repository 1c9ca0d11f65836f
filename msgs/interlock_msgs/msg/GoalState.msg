string action
string id
float64 accepted_at
string stage
