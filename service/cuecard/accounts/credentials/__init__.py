"""What people sign in with: its tables, and the rules that every change to a person must follow."""
