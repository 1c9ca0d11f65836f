string transform
string[] parents
string content
