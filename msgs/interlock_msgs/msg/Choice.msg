interlock_msgs/Evaluation[] evaluations
string chosen
string owner
int64 generation
float64 stamp
