string ask
string client
float64 stamp
string gate_boot
int64 priority
string domain
string policy
