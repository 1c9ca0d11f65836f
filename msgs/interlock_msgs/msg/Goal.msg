float64 x
float64 y
float64 yaw
string frame
string behavior_tree
